/* Where a config's paths lead. Each result is for the caller to free, and NULL on failure. */
#pragma once

#include "base/attributes.h"
#include "base/span.h"

/* `path` made absolute from `folder`. A leading `~` is the user's home. */
char *path_resolve(const char *folder, const char *path);
/* The absolute folder of a config file; the current one if the file is a pipe. */
char *path_folder_of(const char *file);

/* The part after the last slash, borrowed from `path`. */
const char *path_last_part(const char *path);
bool path_same_file(const char *a, const char *b);
bool path_is_home(const char *folder);
/* Whether the text is the absolute path of a file that exists. */
bool path_exists(struct span text);
/* Whether the text starts with http:// or https://, and so is no path. */
bool path_is_url(const char *text);

/* What follows from the place of a config file. */
struct location {
    char *project; /* where its relative paths start: the folder above `.vscode` and the like */
    /* ${workspaceFolder}, where servers start: the project, or the current folder if user-wide. */
    char *workspace;
    bool is_user_wide; /* it serves all of the user's projects */
    bool is_gemini;    /* it is Gemini CLI's, in which a bare $NAME is a variable everywhere */
};

/* `folder` is absolute, and `file` may be NULL. False if memory ran out. */
MUST_USE bool location_find(struct location *location, const char *folder, const char *file);
void location_free(struct location *location);

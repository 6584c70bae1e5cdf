/* Where a config's paths lead. Each result is for the caller to free, and NULL on failure. */
#pragma once

#include <stdbool.h>

/* `path` made absolute from `folder`. A leading `~` is the user's home. */
char *path_resolve(const char *folder, const char *path);
/* The absolute folder of a config file; the current one if the file is a pipe. */
char *path_folder_of(const char *file);
/* Where the servers of a config in `folder` start: the project, for `.vscode` and `.cursor`. */
char *path_project_of(const char *folder);
/* Whether a config there serves all projects: it is hutch's own, Cursor's or a VS Code profile. */
bool path_is_user_wide(const char *folder);
/* ${workspaceFolder}: the project, or the current folder if the config is user-wide. */
char *path_workspace_of(const char *folder);

/* The part after the last slash, borrowed from `path`. */
const char *path_last_part(const char *path);
bool path_same_file(const char *a, const char *b);

/* The `workspace` section of the config: the one folder that guests may use. */
#pragma once

#include "base/texts.h"
#include "config/config.h"
#include "providers/workspace/fault.h"

struct workspace {
    char *root; /* absolute, without links; NULL if there is no workspace */
    bool read_only;
    int64_t max_write_bytes;   /* for one run's node:fs, and for one file of a command */
    int64_t max_command_bytes; /* all that one command may write */
    /* hutch's own files and folders, which no guest may see. They need not exist. */
    struct texts private_paths;
};

/* Refuses a root that holds the config or the store. Call workspace_free whatever the outcome. */
MUST_USE bool workspace_read(struct workspace *workspace, const struct config *config,
                             struct error *error);
void workspace_free(struct workspace *workspace);

/* Opens the root as a run would, for `hutch doctor`. It blocks, and changes nothing. */
MUST_USE bool workspace_probe(const struct workspace *workspace, struct error *error);

/* Whether a guest of that root could reach the path, or make it lead elsewhere. */
bool workspace_reaches(const char *root, const char *path);

/* Adds a private path. `what` names it in the error, should it overlap with the root. */
MUST_USE bool workspace_exclude(struct workspace *workspace, const char *path, const char *what,
                                struct error *error);

/* The folder that a tenant sees as /workspace, for the caller to free. It may not exist yet. */
char *workspace_folder(const struct workspace *workspace, const char *tenant);

/* Whether guests may change things. */
MUST_USE bool workspace_is_writable(const struct workspace *workspace, struct fault *fault);

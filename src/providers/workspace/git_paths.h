/*
 * The paths in a workspace from which the user's own git takes its config and its hooks. A guest
 * that changed one would have its code run later, unconfined. These functions take paths of the
 * host that have no link in them. They block, and change nothing on the disk.
 */
#pragma once

#include "base/texts.h"

/* Set `root`, and zero the rest. Each listed path starts with a slash, which stands for `root`. */
struct git_paths {
    const char *root; /* the workspace on the host */
    /*
     * Config files, hooks folders, and the links that lead to either. They need not exist, and the
     * path of a folder ends with a slash.
     */
    struct texts protected_paths;
    /* Each `.git` and bare repository, and the folders of their submodules and working trees. */
    struct texts git_folders;
    /* The bare repositories in a working tree. A file made in one could be committed. */
    struct texts nested_bare_folders;
    struct texts user_hooks; /* each core.hooksPath of the user's and the system's config */
    bool failed; /* for lack of memory or descriptors, so the lists may lack something */
    /* The lists may lack a path, since it lies in a folder whose mode a guest may have changed. */
    bool met_unsearchable_folder;
};

void git_paths_free(struct git_paths *found);
/* Whether the limit on paths has been passed, after which no more are added. */
bool git_paths_is_full(const struct git_paths *found);

/* Adds the path, followed by `ending`, if it lies in the workspace. */
void git_paths_protect(struct git_paths *found, const char *path, const char *ending);
/* Call this before adding any repository, since the user's core.hooksPath applies to each. */
void git_paths_add_user_configs(struct git_paths *found);
/* `tree` has a `.git`: the git folder, a link to it, or a file that names it. */
void git_paths_add_working_tree(struct git_paths *found, const char *tree);
/* Lists a bare repository that lies in a working tree, unless it is the git folder of one. */
void git_paths_add_nested_bare_folder(struct git_paths *found, const char *git_folder);
/* `tree` is the folder in which the hooks run, or NULL if that is unknown. */
void git_paths_add_repository(struct git_paths *found, const char *git_folder, const char *tree);

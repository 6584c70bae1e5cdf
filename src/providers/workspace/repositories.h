/*
 * Finds the paths in a workspace from which the user's own git takes its config and its hooks. A
 * guest that changed one would have its code run later, unconfined. So node:fs refuses to change
 * them, and a jail mounts them read-only. All of this blocks, and changes nothing on the disk.
 */
#pragma once

#include <stdatomic.h>

#include "base/texts.h"
#include "providers/workspace/fault.h"

/* Set `root`, and zero the rest. Each listed path starts with a slash, which stands for `root`. */
struct repositories {
    const char *root; /* the workspace on the host, without links */
    /*
     * Config files, hooks folders, and the links that lead to either. They need not exist, and the
     * path of a folder ends with a slash.
     */
    struct texts protected_paths;
    /* Each `.git` and bare repository, and in those, the folders of submodules and working trees.
     */
    struct texts git_folders;

    /* Private. */
    struct texts user_hooks; /* each core.hooksPath of the user's and the system's config */
    struct texts examined;   /* the host's folders that are known to be or to have a repository */
    bool is_started;
};

#define AUTO_REPOSITORIES __attribute__((cleanup(repositories_free)))

void repositories_free(struct repositories *found);

/* Examines every folder of the workspace, and those above it. */
MUST_USE bool repositories_find_all(struct repositories *found, const atomic_bool *cancelled,
                                    struct fault *fault);

enum path_change {
    CHANGE_NONE,
    CHANGE_IN_PLACE,   /* a file is written, a folder is made, or either is removed */
    CHANGE_REPLACES,   /* a link or a whole tree is put there */
    CHANGE_MOVES_AWAY, /* what is there is renamed */
};

/*
 * Refuses a change to a protected path or in a git folder, and one that would complete a bare
 * repository. `path` is as resolve_path gives it. Listing the whole workspace would make every run
 * that writes slow, so this examines only the folders on the way to `path`, and those in the root.
 */
MUST_USE bool repositories_allow(struct repositories *found, const char *path,
                                 enum path_change change, const atomic_bool *cancelled,
                                 struct fault *fault);

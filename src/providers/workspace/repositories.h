/*
 * Finds a workspace's repositories, and with them the paths of git_paths.h. node:fs refuses to
 * change those paths, and a jail mounts them read-only. All of this blocks.
 */
#pragma once

#include <stdatomic.h>

#include "base/buf.h"
#include "providers/workspace/fault.h"
#include "providers/workspace/git_paths.h"

/* Set `paths.root`, and zero the rest. */
struct repositories {
    struct git_paths paths;
    struct texts examined;  /* the host's folders that are known to be or to have a repository */
    struct buf last_parent; /* of the last path that repositories_allow was asked about */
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

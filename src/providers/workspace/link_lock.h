/*
 * The lock on making and moving links in a workspace. Git follows links, so what was checked before
 * it started must hold until it ends. It is a flock on the root, so it binds every hutch process.
 */
#pragma once

#include <stdatomic.h>

#include "providers/workspace/fault.h"

enum link_lock_kind {
    LINK_LOCK_SHARED,    /* for node:fs, whose own operations cannot be misled by a new link */
    LINK_LOCK_EXCLUSIVE, /* for git */
};

/* Blocks until the lock is held, which lasts until the descriptor is closed. -1 on a fault. */
int link_lock_take(int root, enum link_lock_kind kind, const atomic_bool *cancelled,
                   struct fault *fault);

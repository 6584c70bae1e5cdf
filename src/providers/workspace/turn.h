/*
 * Who may make or move links in a workspace. Git follows links, so what was checked before it
 * started must hold until it ends. A turn is a lock on the root, and so binds every hutch there.
 */
#pragma once

#include <stdatomic.h>

#include "providers/workspace/fault.h"

enum turn_kind {
    TURN_SHARED, /* for node:fs, which follows no link itself */
    TURN_ALONE,
};

/* Blocks until it is the caller's turn, which lasts until the descriptor is closed. Or -1. */
int turn_take(int root, enum turn_kind kind, const atomic_bool *cancelled, struct fault *fault);

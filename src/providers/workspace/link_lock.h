/*
 * The lock on making and moving links in a workspace. Git follows links, so what was checked before
 * it started must hold until it ends. It is a flock on the root, so it binds every hutch process.
 */
#pragma once

#include <stdatomic.h>
#include <sys/file.h>

#include "providers/workspace/fault.h"

/*
 * Blocks until the lock is held, which lasts until the descriptor is closed. -1 on a fault. `kind`
 * is LOCK_EX for git, and LOCK_SH for node:fs, whose operations no new link can mislead.
 */
int link_lock_take(int root, int kind, const atomic_bool *cancelled, struct fault *fault);

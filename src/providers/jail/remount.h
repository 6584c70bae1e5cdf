/*
 * Adds mounts to a jail that bubblewrap has built, before its command starts. bubblewrap resolves
 * the paths of its own mounts on the host, where another command could swap in a link meanwhile.
 * These are resolved within the jail's workspace, and through no link.
 */
#pragma once

#include "base/texts.h"

/* Paths within the workspace. One that is gone by now is skipped. A link is mounted itself. */
struct remounts {
    struct texts pinned;    /* stay writable, but cannot be moved or removed; parents come first */
    struct texts read_only; /* with all that is below them */
};

/*
 * `init_proc` is /proc/PID of the jail's first process. Blocks, so it is for a work thread. Returns
 * 0 or an errno, which is ESRCH if the jail has ended.
 */
int remounts_apply(const struct remounts *remounts, int init_proc);

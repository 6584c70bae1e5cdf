/*
 * Follows the symbolic links in a guest's path, as the kernel would, while they stay inside the
 * workspace. The result has no link in it, so repositories.h can judge it as text. It is then
 * opened by beneath.h, which follows no link, so one that is swapped in meanwhile gives ELOOP.
 */
#pragma once

#include "providers/workspace/fault.h"

struct resolver {
    int root;
    const char *folder; /* the root's path on the host, for links whose targets are absolute */
    bool follows_last;  /* whether a link in the last place is followed too */
    int links_followed; /* set by resolve_path */
};

/* A path as path_normalize gives, for the caller to free. It need not exist. */
char *resolve_path(struct resolver *resolver, const char *given, struct fault *fault);

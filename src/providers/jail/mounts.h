/* Which of the host's files a jail shows, read-only. hutch's own and the workspace are left out. */
#pragma once

#include "providers/jail/jail.h"

/* Adds to the jail's arguments: its root file system, and its `readOnlyPaths`. */
MUST_USE bool mounts_add(struct jail *jail, struct error *error);

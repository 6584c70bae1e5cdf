/* Keeps git from writing through a link, which a checkout may have aimed into a `.git`. */
#pragma once

#include "providers/jail/call.h"

/*
 * `clone`, `init` and `mv` write to paths that their words name, through any link in them. This
 * adds those paths. A clone that names no folder is given one, so that git does not choose it
 * unchecked.
 */
MUST_USE bool links_find_destinations(struct texts *argv, size_t subcommand,
                                      struct texts *destinations, struct error *error);

/*
 * Blocks, and follows jail_call_enter. Waits until no one else can make or move a link, which holds
 * until `*lock` is closed. Then refuses a destination that leads through a link.
 */
MUST_USE bool links_lock_and_check(struct jail_call *job, const struct texts *destinations,
                                   int *lock);

/*
 * The option that starts the far side of a local push. That side does not inherit our settings, and
 * a guest may have written all of a repository that is not in a `.git`.
 */
extern const char links_receive_pack[];

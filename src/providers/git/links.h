/* Keeps git from writing through a link, which a checkout may have aimed into a `.git`. */
#pragma once

#include "providers/jail/call.h"

/*
 * For the words of a `clone`, `init` or `mv`, from the subcommand on: adds the paths that it may
 * write to. A clone that names no folder is given one, so that git does not choose it unseen.
 */
MUST_USE bool links_find_destinations(struct texts *argv, size_t subcommand,
                                      struct texts *destinations, struct error *error);

/*
 * Work for the work thread, after jail_call_enter. Waits until no one else can make or move a link,
 * which then holds for the jail call's life, and refuses a destination that leads through one.
 */
jail_call_work links_lock_and_check;

/*
 * The option that starts the far side of a local push. That side does not inherit our settings, and
 * a guest may have written all of a repository that is not in a `.git`.
 */
extern const char links_receive_pack[];

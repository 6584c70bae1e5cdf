/*
 * A thread that does blocking chores for the loop, one at a time and in order. Unlike libuv's
 * shared pool of four, a lane that is stuck holds up nobody but its owner.
 */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "base/error.h"
#include "base/list.h"

struct lane;

/* Embedded in the owner's record of the work, which must last until `on_done`. */
struct chore {
    /* On the lane's thread. It is skipped if the chore is cancelled before its turn. */
    void (*work)(struct chore *chore);
    /* On the loop, exactly once, cancelled or not. It may add chores and close the lane. */
    void (*on_done)(struct chore *chore);
    /* The owner may set it at any time. Long work should look at it now and then. */
    atomic_bool cancelled;
    struct list link;
};

/* `on_closed` may be NULL. */
struct lane *lane_open(uv_loop_t *loop, void (*on_closed)(void *owner), void *owner,
                       struct error *error);
void lane_add(struct lane *lane, struct chore *chore);
/* Does not wait. The chores that it has are finished first; `on_closed` follows, from the loop. */
void lane_close(struct lane *lane);

/*
 * A thread that does blocking work for the loop, one item at a time and in order. Unlike libuv's
 * shared pool of four, a work thread that is stuck holds up nobody but its owner.
 */
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "base/mailbox.h"

struct work_thread;

/* Embedded in the owner's record of the work, which must last until `on_done`. */
struct work_item {
    /* On the work thread. It is skipped if the work item is cancelled before its turn. */
    void (*work)(struct work_item *item);
    /* On the loop, exactly once, cancelled or not. It may add items and close the thread. */
    void (*on_done)(struct work_item *item);
    /* The owner may set it at any time. Long work should look at it now and then. */
    atomic_bool cancelled;
    struct mailbox_item mail; /* the work thread's own */
};

/* `on_closed` may be NULL. */
struct work_thread *work_thread_open(uv_loop_t *loop, void (*on_closed)(void *owner), void *owner,
                                     struct error *error);
void work_thread_add(struct work_thread *thread, struct work_item *item);
/* Does not wait. The items that it has are finished first; `on_closed` follows, from the loop. */
void work_thread_close(struct work_thread *thread);

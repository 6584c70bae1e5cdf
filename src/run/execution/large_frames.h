/*
 * Keeps a worker's large frames from harming other runs. Such a frame is left unread, in the
 * worker, until the tenant's budget has room for it; and a large value is checked off the loop.
 */
#pragma once

#include "run/internal.h"

#define LARGE_FRAME_BYTES (1 * MIB)

struct large_frames {
    struct run *run;
    struct worker_host *host;
    struct timer *retry; /* NULL until a frame has had to wait */
    size_t wanted, charged;
    struct value_check *check; /* while a value is being checked */
};

void large_frames_free(struct large_frames *frames);

/* A frame of that size has begun to arrive. Safe to repeat. */
void large_frames_expect(struct large_frames *frames, size_t size);
/* That frame has arrived, or never will. */
void large_frames_settle(struct large_frames *frames);

/*
 * From the handler of a FRAME_DONE: takes the frame's memory, and validates and compacts its JSON
 * on another thread. Unless the run has ended by then, the JSON becomes the run's `value`, and
 * `on_valid` gets the frame. False if memory ran out.
 */
MUST_USE bool large_frames_check_value(struct large_frames *frames, const struct frame *done,
                                       void (*on_valid)(struct run *run, const struct frame *done));

/*
 * Keeps a worker's large frames from harming other runs. Such a frame is left unread, in the
 * worker, until the tenant's budget has room for it; and a large value is checked off the loop.
 */
#pragma once

#include "run/internal.h"

#define LARGE_FRAME_BYTES (1 * MIB)

struct worker_host;

/* NULL if memory ran out. */
struct large_frames *large_frames_new(struct run *run, struct worker_host *host);
void large_frames_free(struct large_frames *frames);

/* A frame of that size has begun to arrive. Safe to repeat. */
void large_frames_expect(struct large_frames *frames, size_t size);
/* That frame has arrived, or never will. */
void large_frames_settle(struct large_frames *frames);

/*
 * From the handler of a FRAME_DONE: takes the frame's memory, and validates and compacts its JSON
 * on another thread. Then `on_valid` gets the frame, unless the run has ended. False if memory ran
 * out.
 */
MUST_USE bool large_frames_check_value(struct large_frames *frames, const struct frame *done,
                                       void (*on_valid)(void *owner, const struct frame *done),
                                       void *owner);
/* Inside `on_valid`: moves the frame's JSON, which is compact, into `value`. Otherwise false. */
bool large_frames_take_value(struct large_frames *frames, struct buf *value);

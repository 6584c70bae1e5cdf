/*
 * Brings a new worker to where the journal ends. A worker's behaviour follows from the frames that
 * it is sent, so it is sent the same ones in the same order, and each call that it makes must be
 * the recorded one. The replay is the execution's listener meanwhile, so no call reaches a
 * provider: a worker that diverges, by chance or by design, has no effect.
 */
#pragma once

#include "base/error.h"

struct run;

struct replay {
    /* NULL outside a replay. The run has paid for this work once, so its own clock stands still. */
    struct timer *deadline;
    size_t at, end; /* offsets in the journal, which may grow and move */
};

/*
 * Starts the run's worker, and calls run_catch_up when that has reached the end of the journal. A
 * past run of a session must reach the end of its program too.
 */
MUST_USE bool replay_start(struct run *run, struct error *error);
bool replay_is_active(const struct run *run);
void replay_free(struct replay *replay);

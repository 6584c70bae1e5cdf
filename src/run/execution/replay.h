/*
 * Brings a new worker to where the journal ends. A worker's behaviour follows from the frames that
 * it is sent, so it is sent the same ones in the same order, and each call that it makes must be
 * the recorded one. The replay is the execution's listener meanwhile, so no call reaches a
 * provider: a worker that diverges, by chance or by design, has no effect.
 */
#pragma once

#include "run/internal.h"

/*
 * Takes over as the listener, and stops the run's clock until it is freed. `on_end` is called when
 * the worker has caught up, and may free it. With `to_the_end`, that is only once its program is
 * done too. NULL if memory ran out.
 */
struct replay *replay_new(struct run *run, bool to_the_end, void (*on_end)(struct run *run));
void replay_free(struct replay *replay);

/* Sends what the worker was sent, up to the next thing that it must do itself. */
void replay_advance(struct replay *replay);

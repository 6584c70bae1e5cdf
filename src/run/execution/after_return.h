/*
 * A program that has returned goes on while it has calls open, or timers to wait for. The worker
 * ends the run once that work is done. This module decides when to end it sooner: if the work
 * stalls, or the time is up. Its functions take NULL for a program that has not returned.
 */
#pragma once

#include "run/internal.h"

/* For a program that returned after `call_count` calls. NULL if memory ran out. */
struct after_return *after_return_new(struct run *run, uint32_t call_count);
void after_return_free(struct after_return *state);

/* Takes the worker's word of what is left. While that is calls, EVENT_MAY_BE_STALLED will come. */
void after_return_note(struct after_return *state, enum pending_work work);
/* If the work has not stalled, EVENT_MAY_BE_STALLED will come again. */
bool after_return_has_stalled(struct after_return *state, bool is_worker_idle);
/* Whether the program has made no call since it returned, so that a deadline is no failure. */
bool after_return_only_waits(const struct after_return *state, uint32_t call_count);
/* True if the worker is to drop the work. False if the run has ended as pending instead. */
bool after_return_give_up(struct after_return *state);
/* How long the calls that are still open may take, once the worker is done. */
double after_return_drain_ms(const struct after_return *state);

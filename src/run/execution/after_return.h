/*
 * A program that has returned goes on while it has calls open, or timers to wait for. The worker
 * ends the run once that work is done. This module ends the work sooner: if it stalls, or if the
 * run's time is up.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/numbers.h"

struct run;

struct after_return {
    struct timer *timer; /* NULL until the program has returned with work left */
    uint32_t calls_at_return;
    double noted_at;
    bool awaits_calls, has_given_up;
};

/* Takes the worker's report of the work that is left. EVENT_MAY_BE_STALLED follows. */
void after_return_note(struct run *run, enum pending_work work);
/* Drops the work if it has stalled. Otherwise EVENT_MAY_BE_STALLED will come again. */
void after_return_check_for_stall(struct run *run);
/* At the deadline: drops the work, if the program has made no call since it returned. */
bool after_return_drop_if_only_waiting(struct run *run);
/* How long the calls that are still open may take, once the worker is done. */
double after_return_drain_ms(const struct run *run);
/* Whether the program has returned with work left. */
bool after_return_has_begun(const struct run *run);
void after_return_free(struct after_return *after_return);

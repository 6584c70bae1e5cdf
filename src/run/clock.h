/* A run's wall clock, which stands still while a person is asked and while the run is replayed. */
#pragma once

#include "run/internal.h"

/* It posts EVENT_DEADLINE when the time is up. NULL if memory ran out. */
struct run_clock *run_clock_new(struct run *run);
void run_clock_free(struct run_clock *clock);

/* Milliseconds since the run began, with pauses but without the time that it spent in the store. */
double run_clock_elapsed(const struct run_clock *clock);
/* Moves that count on to `elapsed_ms`, if it is behind. */
void run_clock_catch_up(struct run_clock *clock, double elapsed_ms);
void run_clock_set_elapsed(struct run_clock *clock, double elapsed_ms);

double run_clock_time_left(const struct run_clock *clock);
void run_clock_set_time_left(struct run_clock *clock, double left_ms);
/* Pauses nest: the clock runs again when each has been ended. */
void run_clock_pause(struct run_clock *clock);
void run_clock_unpause(struct run_clock *clock);

/* A run's wall clock, which stands still while a person is asked and while the run is replayed. */
#pragma once

#include <stdbool.h>

struct run;

struct run_clock {
    struct timer *timer; /* posts EVENT_DEADLINE when the time is up */
    double started_at, deadline, paused_at;
    unsigned pauses;
};

/* False if memory ran out. */
bool run_clock_init(struct run *run);
void run_clock_free(struct run_clock *clock);

/* Milliseconds since the run began, with pauses but without the time that it spent in the store. */
double run_clock_elapsed(const struct run_clock *clock);
/* Moves the elapsed time on to `elapsed_ms`, if it is behind. */
void run_clock_catch_up(struct run_clock *clock, double elapsed_ms);
void run_clock_set_elapsed(struct run_clock *clock, double elapsed_ms);

double run_clock_time_left(const struct run_clock *clock);
void run_clock_set_time_left(struct run_clock *clock, double left_ms);
/* Pauses nest: the clock runs again when each has been ended. */
void run_clock_pause(struct run_clock *clock);
void run_clock_unpause(struct run_clock *clock);

#include "run/clock.h"

#include <math.h>

#include "base/clock.h"
#include "base/timer.h"

struct run_clock {
    struct run *run;
    struct timer *timer;
    double started_at, deadline, paused_at;
    unsigned pauses;
};

static double own_time(const struct run_clock *clock)
{
    return clock->pauses ? clock->paused_at : clock_steady_ms();
}

double run_clock_time_left(const struct run_clock *clock)
{
    return fmax(0, clock->deadline - own_time(clock));
}

static void set_timer(struct run_clock *clock)
{
    if (clock->pauses)
        timer_stop(clock->timer);
    else
        timer_start(clock->timer, run_clock_time_left(clock));
}

/* The loop's timers may fire a little early. */
static void on_timer(void *owner)
{
    struct run_clock *clock = owner;
    if (run_clock_time_left(clock) > 0)
        set_timer(clock);
    else
        run_post(clock->run, EVENT_DEADLINE);
}

struct run_clock *run_clock_new(struct run *run)
{
    AUTO_FREE struct run_clock *clock = malloc(sizeof *clock);
    if (!clock)
        return NULL;
    *clock = (struct run_clock){run, timer_new(run->context->loop, on_timer, clock),
                                .started_at = clock_steady_ms()};
    return clock->timer ? take_pointer(&clock) : NULL;
}

void run_clock_free(struct run_clock *clock)
{
    if (clock)
        timer_free(clock->timer);
    free(clock);
}

double run_clock_elapsed(const struct run_clock *clock)
{
    return clock_steady_ms() - clock->started_at;
}

void run_clock_catch_up(struct run_clock *clock, double elapsed_ms)
{
    clock->started_at = fmin(clock->started_at, clock_steady_ms() - elapsed_ms);
}

void run_clock_set_elapsed(struct run_clock *clock, double elapsed_ms)
{
    clock->started_at = clock_steady_ms() - elapsed_ms;
}

void run_clock_set_time_left(struct run_clock *clock, double left_ms)
{
    clock->deadline = own_time(clock) + left_ms;
    set_timer(clock);
}

void run_clock_pause(struct run_clock *clock)
{
    clock->paused_at = own_time(clock);
    clock->pauses++;
    set_timer(clock);
}

void run_clock_unpause(struct run_clock *clock)
{
    double left_ms = run_clock_time_left(clock);
    clock->pauses--;
    run_clock_set_time_left(clock, left_ms);
}

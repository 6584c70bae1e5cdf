#include "run/clock.h"

#include <math.h>

#include "base/clock.h"
#include "base/timer.h"
#include "run/internal.h"

/* The steady clock's reading, which stands still during a pause. */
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
    struct run *run = owner;
    if (run_clock_time_left(&run->clock) > 0)
        set_timer(&run->clock);
    else
        run_post(run, EVENT_DEADLINE);
}

bool run_clock_init(struct run *run)
{
    run->clock =
        (struct run_clock){timer_new(run->context->loop, on_timer, run), clock_steady_ms()};
    return run->clock.timer;
}

void run_clock_free(struct run_clock *clock)
{
    timer_free(clock->timer);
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

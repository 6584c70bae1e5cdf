#include "run/execution/after_return.h"

#include <math.h>

#include "base/clock.h"
#include "base/timer.h"
#include "run/calls/calls.h"
#include "run/clock.h"

/* How long open calls may all go unanswered once the program has returned or failed. */
#define QUIET_MS 2000
/* How soon to look again at a worker that is in the middle of a turn. */
#define BUSY_RECHECK_MS 10

struct after_return {
    struct run *run;
    struct timer *timer;
    uint32_t calls_at_return;
    double noted_at;
    bool awaits_calls, has_given_up;
};

static void on_timer(void *run)
{
    run_post(run, EVENT_MAY_BE_STALLED);
}

struct after_return *after_return_new(struct run *run, uint32_t call_count)
{
    AUTO_FREE struct after_return *state = malloc(sizeof *state);
    if (!state)
        return NULL;
    *state = (struct after_return){run, timer_new(run->context->loop, on_timer, run), call_count};
    return state->timer ? take_pointer(&state) : NULL;
}

void after_return_free(struct after_return *state)
{
    if (state)
        timer_free(state->timer);
    free(state);
}

void after_return_note(struct after_return *state, enum pending_work work)
{
    state->noted_at = clock_steady_ms();
    state->awaits_calls = work != PENDING_TIMERS;
    timer_start(state->timer, QUIET_MS);
}

static double quiet_time_left(const struct after_return *state)
{
    double active_at = fmax(state->noted_at, calls_last_activity(state->run->calls));
    return fmax(active_at + QUIET_MS - clock_steady_ms(), 0);
}

bool after_return_has_stalled(struct after_return *state, bool is_worker_idle)
{
    if (!state || !state->awaits_calls || state->has_given_up)
        return false;
    double delay = fmax(quiet_time_left(state), is_worker_idle ? 0 : BUSY_RECHECK_MS);
    if (delay > 0)
        timer_start(state->timer, delay);
    return delay <= 0;
}

bool after_return_only_waits(const struct after_return *state, uint32_t call_count)
{
    return state && !state->has_given_up && call_count == state->calls_at_return;
}

bool after_return_give_up(struct after_return *state)
{
    if (calls_await_resume(state->run->calls)) {
        run_end_as_pending(state->run);
        return false;
    }
    state->has_given_up = true;
    run_clock_set_time_left(state->run->clock, QUIET_MS);
    return true;
}

double after_return_drain_ms(const struct after_return *state)
{
    return state && state->has_given_up ? quiet_time_left(state) : QUIET_MS;
}

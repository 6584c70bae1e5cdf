#include "run/execution/after_return.h"

#include <math.h>

#include "base/clock.h"
#include "base/timer.h"
#include "run/calls/calls.h"

/* How long open calls may all go unanswered once the program has returned or failed. */
#define QUIET_MS 2000
/* How soon to look again at a worker that is in the middle of a turn. */
#define BUSY_RECHECK_MS 10

static void on_timer(void *run)
{
    run_post(run, EVENT_MAY_BE_STALLED);
}

void after_return_note(struct run *run, enum pending_work work)
{
    struct after_return *state = &run->after_return;
    if (!state->timer) {
        state->timer = timer_new(run->context->loop, on_timer, run);
        state->calls_at_return = execution_call_count(run->execution);
    }
    if (!state->timer) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    state->noted_at = clock_steady_ms();
    state->awaits_calls = work != PENDING_TIMERS;
    timer_start(state->timer, QUIET_MS);
}

static double quiet_time_left(const struct run *run)
{
    double active_at = fmax(run->after_return.noted_at, calls_last_activity(run->calls));
    return fmax(active_at + QUIET_MS - clock_steady_ms(), 0);
}

/* A call that waits for a resume is not dropped: the run ends as pending instead. */
static void drop_work(struct run *run)
{
    if (calls_await_resume(run->calls)) {
        run_end_as_pending(run);
        return;
    }
    run->after_return.has_given_up = true;
    run_clock_set_time_left(&run->clock, QUIET_MS);
    journal_add_for_replay(run, (struct entry){ENTRY_FINISH});
    execution_send(run->execution, &(struct frame){FRAME_FINISH});
}

void after_return_check_for_stall(struct run *run)
{
    const struct after_return *state = &run->after_return;
    if (!state->awaits_calls || state->has_given_up)
        return;
    double delay =
        fmax(quiet_time_left(run), execution_is_idle(run->execution) ? 0 : BUSY_RECHECK_MS);
    if (delay > 0)
        timer_start(state->timer, delay);
    else
        drop_work(run);
}

bool after_return_drop_if_only_waiting(struct run *run)
{
    const struct after_return *state = &run->after_return;
    if (!state->timer || state->has_given_up ||
        execution_call_count(run->execution) != state->calls_at_return)
        return false;
    drop_work(run);
    return true;
}

double after_return_drain_ms(const struct run *run)
{
    return run->after_return.has_given_up ? quiet_time_left(run) : QUIET_MS;
}

bool after_return_has_begun(const struct run *run)
{
    return run->after_return.timer != NULL;
}

void after_return_free(struct after_return *after_return)
{
    timer_free(after_return->timer);
}

/*
 * A program that has returned goes on while it has calls open, or timers to wait for. The worker
 * ends the run once that work is done. This file ends it sooner, if the work stalls or the time is
 * up.
 */
#include "run/state.h"

#include <math.h>

#include "base/clock.h"
#include "base/timer.h"

/* How long open calls may all go unanswered once the program has returned or failed. */
#define QUIET_MS 2000
/* How soon to look again at a worker that is in the middle of a turn. */
#define BUSY_RECHECK_MS 10

/* Waiting for a person or for the store is not a stall. */
static bool is_held_up(const struct run *run)
{
    return run->replay.is_on || broker_has(run, STAGE_GATED) || broker_has(run, STAGE_ASKED) ||
           broker_has(run, STAGE_DECIDED) || broker_has(run, STAGE_LOOKUP) ||
           broker_has(run, STAGE_STORING);
}

static double quiet_time_left(const struct run *run)
{
    double active_at = run->after_return.active_at;
    LIST_EACH(link, &run->stages[STAGE_IN_FLIGHT])
        active_at = fmax(active_at, CONTAINER_OF(link, struct call, stage_link)->sent_at);
    return fmax(active_at + QUIET_MS - clock_steady_ms(), 0);
}

static void finish(struct run *run)
{
    if (broker_has(run, STAGE_DEFERRED)) {
        run_end(run, RUN_PENDING);
        return;
    }
    run->after_return.is_finishing = true;
    watchdog_set_time_left(run, QUIET_MS);
    frames_send(run, &(struct frame){.kind = FRAME_FINISH});
}

static void check_for_stall(void *owner)
{
    struct run *run = owner;
    if (!run_has_worker(run) || run->after_return.is_finishing)
        return;
    if (is_held_up(run))
        after_return_note_activity(run);
    double delay = fmax(quiet_time_left(run), run->idle ? 0 : BUSY_RECHECK_MS);
    if (delay > 0)
        timer_start(run->after_return.timer, delay);
    else
        finish(run);
}

void after_return_begin(struct run *run, enum pending_work work)
{
    struct after_return *state = &run->after_return;
    if (!state->timer) {
        state->timer = timer_new(run->context->loop, check_for_stall, run);
        state->seq_at_return = run->last_seq;
    }
    after_return_note_activity(run);
    if (!state->timer)
        run_exceed(run, LIMIT_MEMORY);
    else if (work == PENDING_TIMERS)
        timer_stop(state->timer);
    else
        timer_start(state->timer, QUIET_MS);
}

void after_return_note_activity(struct run *run)
{
    if (run->after_return.timer)
        run->after_return.active_at = clock_steady_ms();
}

bool after_return_finish_at_deadline(struct run *run)
{
    const struct after_return *state = &run->after_return;
    if (!state->timer || state->is_finishing || !run_has_worker(run) || run->replay.is_on ||
        run->last_seq > state->seq_at_return)
        return false;
    finish(run);
    return true;
}

double after_return_drain_ms(const struct run *run)
{
    return run->after_return.is_finishing ? quiet_time_left(run) : QUIET_MS;
}

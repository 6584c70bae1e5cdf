#include "run/lifecycle/lifecycle.h"

#include "base/timer.h"
#include "run/calls/calls.h"
#include "run/clock.h"
#include "run/durability/journal.h"
#include "run/durability/persist.h"
#include "run/execution/execution.h"
#include "run/execution/replay.h"
#include "run/sessions/session.h"

/* How long a run that waits for a person keeps its worker. */
#define PARK_AFTER_MS 2000

#define IN(phase) (1U << (phase))

/* clang-format off */
static const unsigned next_phases[PHASE_COUNT] = {
    [OPENING]   = IN(ENDED) | IN(RUNNING) | IN(REPLAYING) | IN(REBUILDING),
    [REBUILDING] = IN(ENDED) | IN(RUNNING) | IN(REPLAYING),
    [WAKING]    = IN(ENDED) | IN(RUNNING) | IN(REPLAYING),
    [REPLAYING] = IN(ENDED) | IN(RUNNING),
    [RUNNING]   = IN(ENDED) | IN(DRAINING) | IN(PARKED),
    [PARKED]    = IN(ENDED) | IN(REPLAYING),
    [DRAINING]  = IN(ENDED),
    [ENDED]     = IN(DONE),
    [DONE]      = IN(DORMANT),
    [DORMANT]   = IN(WAKING),
};
/* clang-format on */

bool lifecycle_enter(struct run *run, enum phase next)
{
    bool is_allowed = next_phases[phase_of(run)] & IN(next);
    if (is_allowed)
        life_of(run)->phase = next;
    return is_allowed;
}

bool run_has_ended(const struct run *run)
{
    return phase_of(run) >= ENDED;
}

bool run_is_replaying(const struct run *run)
{
    return phase_of(run) == REPLAYING;
}

/* Starting a worker */

static void on_live_call(void *run, const struct call_request *request)
{
    calls_accept(((struct run *)run)->calls, request);
}

static void on_live_list(void *run, uint32_t namespace)
{
    functions_request_list(((struct run *)run)->functions, namespace);
}

static void on_live_idle(void *run)
{
    run_post(run, EVENT_WORKER_WAITS);
}

static void on_live_done(void *run, const struct frame *done)
{
    run_finish_program(run, done);
}

static void go_live(struct run *run)
{
    static const struct execution_listener live = {on_live_call, on_live_list, on_live_idle,
                                                   on_live_done};
    life_of(run)->is_stored_run = false;
    lifecycle_enter(run, RUNNING);
    execution_listen(run->execution, &live, run);
}

/* At once, and not from the queue: the worker's next frame may be in the same read. */
static void on_replay_end(struct run *run)
{
    replay_free(take_pointer(&life_of(run)->replay));
    if (life_of(run)->is_past) {
        lifecycle_end(run, RUN_OK);
        return;
    }
    go_live(run);
    run_post(run, EVENT_CAUGHT_UP);
}

static bool start_replay(struct run *run, struct error *error)
{
    struct lifecycle *life = life_of(run);
    lifecycle_enter(run, REPLAYING);
    if (!(life->replay = replay_new(run, life->is_past, on_replay_end)))
        return error_no_memory(error);
    if (!execution_start(run->execution, true, error))
        return false;
    replay_advance(life->replay);
    return true;
}

void lifecycle_tell_monitor(struct run *run)
{
    const struct run_context *context = run->context;
    if (context->monitor)
        life_of(run)->monitor_data =
            context->monitor->on_start(context->monitor_owner, run, &run->request);
}

static bool start_program(struct run *run, struct error *error)
{
    if (life_of(run)->is_stored_run)
        return start_replay(run, error);
    run_clock_set_time_left(run->clock, (double)run->request.caps.timeout_ms);
    if (!execution_start(run->execution, false, error))
        return false;
    go_live(run);
    return true;
}

static void on_session_ready(struct run *run)
{
    struct error error;
    run_clock_unpause(run->clock);
    if (!start_program(run, &error))
        run_lack_worker(run, &error);
}

static bool start_in_session(struct run *run, struct error *error)
{
    if (!run->session && !(run->session = session_new(run, error)))
        return false;
    lifecycle_enter(run, REBUILDING);
    run_clock_pause(run->clock);
    session_prepare(run->session, on_session_ready);
    return true;
}

bool run_launch(struct run *run, bool is_resumed, struct error *error)
{
    life_of(run)->is_stored_run = is_resumed;
    bool needs_session = run->request.session && !life_of(run)->is_past;
    if (!(needs_session ? start_in_session : start_program)(run, error))
        return false;
    persist_begin(run->persistence);
    lifecycle_tell_monitor(run);
    return true;
}

/* Events */

static void advance_calls(struct run *run)
{
    calls_advance(run->calls);
}

static void take_answers(struct run *run)
{
    struct error error;
    struct span answers = persist_answers(run->persistence);
    if (phase_of(run) != PARKED)
        calls_take_answers(run->calls, answers);
    else if (calls_have_answer(run->calls, answers) && !start_replay(run, &error))
        run_lack_worker(run, &error);
}

/* The store has taken the answers, and the run is ours again. */
static void finish_waking(struct run *run)
{
    struct error error;
    run_clock_unpause(run->clock);
    lifecycle_tell_monitor(run);
    if (execution_unsuspend(run->execution)) {
        go_live(run);
        take_answers(run);
    } else if (!start_replay(run, &error)) {
        run_lack_worker(run, &error);
    }
}

static void resume_after_replay(struct run *run)
{
    take_answers(run);
    run_post(run, EVENT_MAY_BE_STALLED);
}

/* A program that has failed starts nothing more, but the run waits to learn what it did start. */
static void abandon_unsent_calls(struct run *run)
{
    calls_abandon(run->calls, CALLS_UNSENT);
}

static void check_for_stall(struct run *run)
{
    execution_check_for_stall(run->execution);
}

/* Whether the guest will make no further call until something is sent to it. */
static bool is_at_rest(const struct run *run)
{
    return phase_of(run) == DRAINING ||
           (phase_of(run) == RUNNING && execution_is_waiting(run->execution));
}

static void park(struct run *run)
{
    if (run->session || !is_at_rest(run) || calls_state(run->calls) != CALLS_WITH_PERSON ||
        execution_has_timer(run->execution) || !journal_can_be_replayed(run->journal))
        return;
    execution_stop(run->execution, WORKER_IS_IDLE);
    lifecycle_enter(run, PARKED);
}

static void meet_deadline(struct run *run)
{
    if (run_clock_time_left(run->clock) > 0)
        return;
    if (phase_of(run) != DRAINING)
        execution_time_out(run->execution);
    else if (calls_await_resume(run->calls))
        run_end_as_pending(run);
    else
        lifecycle_end(run, run->result.status);
}

static void finish(struct run *run)
{
    lifecycle_enter(run, DONE);
}

static void store_outcome(struct run *run)
{
    struct lifecycle *life = life_of(run);
    if (!life->is_turned_away)
        calls_abandon(run->calls,
                      run->result.status == RUN_PENDING ? CALLS_NOT_DEFERRED : CALLS_ALL);
    run_update_stats(run);
    if (!persist_finish(run->persistence, life->is_turned_away))
        finish(run);
}

/* An event that comes in any other phase is dropped. */
/* clang-format off */
static const struct {
    unsigned phases;
    void (*handle)(struct run *run);
} handlers[EVENT_COUNT] = {
    [EVENT_CALLS_CHANGED]  = {IN(RUNNING) | IN(DRAINING),              advance_calls},
    [EVENT_ANSWERS_READ]   = {IN(RUNNING) | IN(DRAINING) | IN(PARKED), take_answers},
    [EVENT_WOKEN]          = {IN(WAKING),                              finish_waking},
    [EVENT_WORKER_WAITS]   = {0,                                       NULL /* only `review` */},
    [EVENT_CAUGHT_UP]      = {IN(RUNNING) | IN(DRAINING),              resume_after_replay},
    [EVENT_PROGRAM_THREW]  = {IN(DRAINING),                            abandon_unsent_calls},
    [EVENT_MAY_BE_STALLED] = {IN(RUNNING),                             check_for_stall},
    [EVENT_PARK_DUE]       = {IN(RUNNING),                             park},
    [EVENT_DEADLINE]       = {IN(RUNNING) | IN(DRAINING) | IN(PARKED), meet_deadline},
    [EVENT_ENDED]          = {IN(ENDED),                               store_outcome},
    [EVENT_STORED]         = {IN(ENDED),                               finish},
};
/* clang-format on */

/* Once the queue is empty: if nothing is under way, asks a person or ends the run. */
static void review(struct run *run)
{
    struct timer *park_timer = life_of(run)->park_timer;
    if (!is_at_rest(run))
        return;
    calls_ask(run->calls);
    if (run_has_ended(run))
        return;
    switch (calls_state(run->calls)) {
    case CALLS_UNDER_WAY:
        timer_stop(park_timer);
        break;
    case CALLS_WITH_PERSON:
        if (!timer_running(park_timer))
            timer_start(park_timer, PARK_AFTER_MS);
        break;
    case CALLS_DEFERRED:
        run_end_as_pending(run);
        break;
    case CALLS_HELD:
        calls_refuse_held(run->calls);
        break;
    case CALLS_NONE:
        if (phase_of(run) == DRAINING)
            lifecycle_end(run, run->result.status);
        else if (!execution_has_timer(run->execution))
            run_fail(
                run, "Error",
                "The code waits for a promise that can never settle: no call or timer is left");
        break;
    }
}

static void deliver(struct run *run)
{
    const struct lifecycle *life = life_of(run);
    const struct run_request *request = &run->request;
    /* These are left if the run was pending, and could not be stored. */
    if (!life->is_turned_away && run->result.status != RUN_PENDING)
        calls_abandon(run->calls, CALLS_ALL);
    if (life->monitor_data)
        run->context->monitor->on_end(life->monitor_data, &run->result);
    /* The owner may free the tenant's budget in its callback. */
    budget_release(take_pointer(&run->budget.parent), run->budget.used);
    if (life->refusal)
        request->observer->on_refused(request->owner, life->refusal);
    else
        request->observer->on_done(request->owner,
                                   life->stored_result ? life->stored_result : &run->result);
    if (life->phase != DORMANT)
        run_discard(run);
}

void lifecycle_drain(void *owner)
{
    struct lifecycle *life = owner;
    while (life->queued && life->phase != DONE) {
        enum run_event event = life->queue[0];
        memmove(life->queue, life->queue + 1, --life->queued * sizeof event);
        if (handlers[event].phases & IN(life->phase))
            handlers[event].handle(&life->run);
        if (!life->queued)
            review(&life->run);
    }
    timer_stop(life->queue_timer);
    if (life->phase == DONE)
        deliver(&life->run);
}

void run_post(struct run *run, enum run_event event)
{
    struct lifecycle *life = life_of(run);
    for (size_t i = 0; i < life->queued; i++)
        if (life->queue[i] == event)
            return;
    if (!life->queued)
        timer_start(life->queue_timer, 0);
    life->queue[life->queued++] = event;
}

void lifecycle_on_park_timer(void *run)
{
    run_post(run, EVENT_PARK_DUE);
}

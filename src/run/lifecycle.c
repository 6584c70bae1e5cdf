/* A run's phase, its queue of events, and each move from one phase to the next. */
#include "base/clock.h"
#include "base/scan.h"
#include "base/timer.h"
#include "run/calls/calls.h"
#include "run/calls/retry.h"
#include "run/durability/opening.h"
#include "run/durability/persist.h"
#include "run/sessions/session.h"

/* How long a run that waits for a person keeps its worker. */
#define PARK_AFTER_MS 2000

/* The order matters: run_has_outcome tests for DRAINING or later, and run_has_ended for ENDED. */
enum run_phase {
    OPENING,    /* the store has yet to say whether, and from where, the run goes */
    WAKING,     /* it was dormant, and the store has yet to say whether it is still ours */
    REBUILDING, /* its session's earlier runs are being replayed, unless a worker has their state */
    REPLAYING,  /* a new worker is being brought to where the journal ends */
    RUNNING,
    PARKED,   /* a person is being asked, and the run has given up its worker meanwhile */
    DRAINING, /* the program is done and the worker gone, but calls are still open */
    ENDED,    /* the outcome is final, and is being stored if there is a reason to */
    DONE,     /* the owner gets the result, and the run is freed */
    DORMANT,  /* the owner has had a pending result, and has kept the run with its worker */
    PHASE_COUNT,
};

struct lifecycle {
    struct run run;
    enum run_phase phase;
    enum run_event queue[EVENT_COUNT];
    size_t queued;
    struct timer *queue_timer, *park_timer;

    bool is_resumed;  /* it came from the store, and has yet to do anything new */
    bool never_began; /* it ended before it did anything, so its journal gets nothing new */
    double dormant_since;

    /* What the owner gets in place of the run's own result, if either. */
    const struct run_result *stored_result;
    struct error *refusal;
};

static struct lifecycle *life_of(struct run *run)
{
    return CONTAINER_OF(run, struct lifecycle, run);
}

static enum run_phase phase_of(const struct run *run)
{
    return ((const struct lifecycle *)run)->phase;
}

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

/* The only way to change the phase. False, with no change, for a move that is not allowed. */
static bool enter(struct run *run, enum run_phase next)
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

bool run_has_outcome(const struct run *run)
{
    return phase_of(run) >= DRAINING;
}

/* Starting */

static void on_worker_idle(struct run *run)
{
    run_post(run, EVENT_WORKER_WAITS);
}

/* Calls that are still open get a little time to settle. */
static void finish_program(struct run *run, const struct frame *done)
{
    struct run_result *result = &run->result;
    bool threw = done->flags & FRAME_IS_ERROR;
    if (threw) {
        run_error_read(&result->error, done->value.json);
    } else if (!run->value.size) { /* large_frames.c has put a large value there already */
        scan_compact(done->value.json.size ? done->value.json : SPAN("null"), &run->value);
        budget_charge(&run->budget, run->value.size);
    }
    if (run->value.failed) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    result->status = threw ? RUN_ERROR : RUN_OK;
    if (!threw)
        result->value = (struct value){buf_span(&run->value), .tagged = done->value.tagged};
    result->returned_nothing = !threw && done->value.json.size == 0;
    run_clock_set_time_left(&run->clock, after_return_drain_ms(run));
    execution_stop(run->execution, threw ? RELEASE_IDLE : RELEASE_REUSABLE);
    enter(run, DRAINING);
    run_post(run, threw ? EVENT_PROGRAM_THREW : EVENT_CALLS_CHANGED);
}

static void go_live(struct run *run)
{
    static const struct execution_listener live = {calls_accept, functions_request_list,
                                                   on_worker_idle, finish_program};
    life_of(run)->is_resumed = false;
    enter(run, RUNNING);
    execution_listen(run->execution, &live);
}

/*
 * Switches from the replay to live calls at once, and not through the event queue: the worker's
 * first new frame may have come in the same read, and is handled before the queue is drained.
 */
void run_catch_up(struct run *run)
{
    if (run->is_replay_only) {
        run_end(run, RUN_OK);
        return;
    }
    go_live(run);
    run_post(run, EVENT_ANSWERS_READ);
    run_post(run, EVENT_MAY_BE_STALLED);
}

void run_tell_monitor(struct run *run)
{
    const struct run_context *context = run->context;
    if (context->monitor)
        run->monitor_data = context->monitor->on_start(context->monitor_owner, run, &run->request);
}

static bool start_program(struct run *run, struct error *error)
{
    if (phase_of(run) == PARKED || life_of(run)->is_resumed) {
        enter(run, REPLAYING);
        return replay_start(run, error);
    }
    run_clock_set_time_left(&run->clock, (double)run->request.caps.timeout_ms);
    go_live(run);
    return execution_start(run->execution, error);
}

static void start_program_or_end(struct run *run)
{
    struct error error;
    if (!start_program(run, &error))
        run_lack_worker(run, &error);
}

static void on_session_ready(struct run *run)
{
    run_clock_unpause(&run->clock);
    start_program_or_end(run);
}

static bool start_in_session(struct run *run, struct error *error)
{
    if (!run->session && !(run->session = session_new(run, error)))
        return false;
    enter(run, REBUILDING);
    run_clock_pause(&run->clock);
    session_prepare(run->session, on_session_ready);
    return true;
}

bool run_launch(struct run *run, bool is_resumed, struct error *error)
{
    life_of(run)->is_resumed = is_resumed;
    bool needs_session = run->request.session && !run->is_replay_only;
    if (!(needs_session ? start_in_session : start_program)(run, error))
        return false;
    persist_begin(run->persistence);
    run_tell_monitor(run);
    return true;
}

void run_keep(struct run *run)
{
    run->request.keep = true;
    if (phase_of(run) != OPENING && !run_has_ended(run))
        persist_now(run->persistence);
}

/* Ending */

void run_end(struct run *run, enum run_status status)
{
    run->result.status = status;
    life_of(run)->never_began |= phase_of(run) == OPENING;
    bool keeps_worker = status == RUN_PENDING && run->request.may_stay_dormant && !run->session &&
                        phase_of(run) == RUNNING && calls_await_only_clients(run->calls);
    if (!enter(run, ENDED))
        return;
    if (!keeps_worker || !execution_make_dormant(run->execution))
        execution_stop(run->execution, RELEASE_BUSY);
    run_post(run, EVENT_ENDED);
}

void run_report(struct run *run, const struct run_result *stored)
{
    life_of(run)->stored_result = stored;
    run_end(run, stored->status);
}

void run_refuse(struct run *run, const struct error *error)
{
    struct lifecycle *life = life_of(run);
    if (run->request.observer->on_refused && !life->refusal &&
        (life->refusal = malloc(sizeof *error)))
        *life->refusal = *error;
    life->never_began = true;
    bool is_our_fault = error->kind == ERROR_BUSY || error->kind == ERROR_FAILED;
    run_overrule(run, RUN_ERROR, is_our_fault ? "SandboxUnavailable" : "InvalidRun", "%s",
                 error->message);
}

void run_lack_worker(struct run *run, const struct error *why)
{
    struct error busy = *why;
    busy.kind = ERROR_BUSY;
    if (life_of(run)->is_resumed || run->request.refuses_without_worker)
        run_refuse(run, &busy);
    else
        run_fail(run, "SandboxUnavailable", "%s", why->message);
}

void run_abort(struct run *run)
{
    if (phase_of(run) == OPENING && opening_defer_abort(run->opening))
        return;
    if (phase_of(run) == DRAINING)
        run_end(run, run->result.status);
    else if (!run_has_ended(run))
        run_overrule(run, RUN_ABORTED, "AbortError", "The run was aborted");
}

/* Dormancy */

bool run_stay_dormant(struct run *run)
{
    if (run->result.status != RUN_PENDING || !execution_is_dormant(run->execution) ||
        !run_is_stored(run) || !enter(run, DORMANT))
        return false;
    run_clock_pause(&run->clock);
    run->budget.parent = run->request.tenant_budget;
    budget_charge(run->budget.parent, run->budget.used);
    run->monitor_data = NULL;
    life_of(run)->dormant_since = clock_steady_ms();
    return true;
}

static bool are_awaited_results(const struct run *run, const struct answers *answers)
{
    for (size_t i = 0; i < answers->count; i++) {
        const struct answer *answer = &answers->items[i];
        /* In rising order, so that none comes twice. */
        if (!answer_is_result(answer) || !calls_await_client(run->calls, answer->seq) ||
            (i && answer[-1].seq >= answer->seq))
            return false;
    }
    return answers->count > 0;
}

bool run_wake(struct run *run, const struct answers *answers, const struct run_observer *observer,
              void *owner)
{
    struct lifecycle *life = life_of(run);
    if (!are_awaited_results(run, answers) || !enter(run, WAKING))
        return false;
    run->request.observer = observer;
    run->request.owner = owner;
    life->is_resumed = true;
    run_clock_set_elapsed(&run->clock, run->result.stats.ms);
    persist_retake(run->persistence, answers, clock_steady_ms() - life->dormant_since);
    return true;
}

/* Events */

/* A parked run needs its worker back first. It takes the answers once the replay has caught up. */
static void take_answers(struct run *run)
{
    if (phase_of(run) != PARKED) {
        approvals_take_answers(run);
        calls_advance(run);
    } else if (approvals_have_new_answer(run)) {
        start_program_or_end(run);
    }
}

/* The store has taken the answers, and the run is ours again. Its worker may have died since. */
static void finish_waking(struct run *run)
{
    run_clock_unpause(&run->clock);
    run_tell_monitor(run);
    if (execution_wake(run->execution)) {
        go_live(run);
        take_answers(run);
    } else {
        start_program_or_end(run);
    }
}

/* A program that has failed starts nothing more, but the run waits to learn what it did start. */
static void abandon_unsent_calls(struct run *run)
{
    calls_abandon(run->calls, CALLS_UNSENT);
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
        execution_has_timer(run->execution) || !journal_can_be_replayed(run))
        return;
    execution_stop(run->execution, RELEASE_IDLE);
    enter(run, PARKED);
}

static void meet_deadline(struct run *run)
{
    if (run_clock_time_left(&run->clock) > 0)
        return;
    if (phase_of(run) == DRAINING && calls_await_resume(run->calls))
        run_end_as_pending(run);
    else if (phase_of(run) == DRAINING)
        run_end(run, run->result.status);
    else if (!after_return_drop_if_only_waiting(run))
        execution_time_out(run->execution);
}

static void finish(struct run *run)
{
    enter(run, DONE);
}

static void store_outcome(struct run *run)
{
    struct lifecycle *life = life_of(run);
    if (!life->never_began)
        calls_abandon(run->calls,
                      run->result.status == RUN_PENDING ? CALLS_NOT_DEFERRED : CALLS_ALL);
    execution_update_stats(run->execution);
    if (!persist_finish(run->persistence, life->never_began))
        finish(run);
}

/* An event that comes in any other phase is dropped. */
/* clang-format off */
static const struct {
    unsigned phases;
    void (*handle)(struct run *run);
} handlers[EVENT_COUNT] = {
    [EVENT_CALLS_CHANGED]  = {IN(RUNNING) | IN(DRAINING),              calls_advance},
    [EVENT_ANSWERS_READ]   = {IN(RUNNING) | IN(DRAINING) | IN(PARKED), take_answers},
    [EVENT_WOKEN]          = {IN(WAKING),                              finish_waking},
    [EVENT_WORKER_WAITS]   = {0,                                       NULL /* only `act_if_idle` */},
    [EVENT_PROGRAM_THREW]  = {IN(DRAINING),                            abandon_unsent_calls},
    [EVENT_MAY_BE_STALLED] = {IN(RUNNING),                             after_return_check_for_stall},
    [EVENT_PARK_DUE]       = {IN(RUNNING),                             park},
    [EVENT_DEADLINE]       = {IN(RUNNING) | IN(DRAINING) | IN(PARKED), meet_deadline},
    [EVENT_ENDED]          = {IN(ENDED),                               store_outcome},
    [EVENT_STORED]         = {IN(ENDED),                               finish},
};
/* clang-format on */

/* Once the queue is empty: if nothing is under way, asks a person or ends the run. */
static void act_if_idle(struct run *run)
{
    struct timer *park_timer = life_of(run)->park_timer;
    if (!is_at_rest(run))
        return;
    approvals_ask(run);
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
        retry_refuse_held(run);
        break;
    case CALLS_NONE:
        if (phase_of(run) == DRAINING)
            run_end(run, run->result.status);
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
    /* Calls are still open if the run was pending, and could not be stored. */
    if (!life->never_began && run->result.status != RUN_PENDING)
        calls_abandon(run->calls, CALLS_ALL);
    if (run->monitor_data)
        run->context->monitor->on_end(run->monitor_data, &run->result);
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

static void drain(void *owner)
{
    struct lifecycle *life = owner;
    while (life->queued && life->phase != DONE) {
        enum run_event event = life->queue[0];
        memmove(life->queue, life->queue + 1, --life->queued * sizeof event);
        if (handlers[event].phases & IN(life->phase))
            handlers[event].handle(&life->run);
        if (!life->queued)
            act_if_idle(&life->run);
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

static void on_park_timer(void *run)
{
    run_post(run, EVENT_PARK_DUE);
}

struct run *lifecycle_new(uv_loop_t *loop)
{
    struct lifecycle *life = calloc(1, sizeof *life);
    if (!life)
        return NULL;
    if ((life->queue_timer = timer_new(loop, drain, life)) &&
        (life->park_timer = timer_new(loop, on_park_timer, &life->run)))
        return &life->run;
    lifecycle_free(&life->run);
    return NULL;
}

void lifecycle_free(struct run *run)
{
    struct lifecycle *life = life_of(run);
    timer_free(life->queue_timer);
    timer_free(life->park_timer);
    free(life->refusal);
    free(life);
}

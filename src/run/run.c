/* A run's life: its phases, its queue of events, and its outcome. */
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/scan.h"
#include "base/timer.h"
#include "run/calls/calls.h"
#include "run/clock.h"
#include "run/dormant.h"
#include "run/durability/journal.h"
#include "run/durability/opening.h"
#include "run/durability/persist.h"
#include "run/execution/execution.h"
#include "run/execution/replay.h"
#include "run/sessions/session.h"
#include "run/stored.h"

/* How long a run that waits for a person keeps its worker. */
#define PARK_AFTER_MS 2000
/* A run that holds no more than this goes on even when its tenant's budget is spent. */
#define SMALL_RUN_BYTES (1 * MIB)

enum phase {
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

struct lifecycle {
    struct run run;
    enum phase phase;
    enum run_event queue[EVENT_COUNT];
    size_t queued;
    struct timer *queue_timer, *park_timer;

    struct opening *opening; /* NULL unless the store has a say in how the run starts */
    struct replay *replay;   /* while REPLAYING */
    bool is_stored_run;      /* it came from the store, and has yet to do anything new */
    bool is_past;            /* it is an earlier run of a session that is being rebuilt */
    bool is_turned_away;     /* it ended before it did anything, so the store is left as it was */

    struct buf copies, value;
    double dormant_since;
    void *monitor_data; /* NULL if the monitor does not follow this run */

    /* What the owner gets in place of the run's own result, if either. */
    const struct run_result *stored_result;
    struct error *refusal;
};

static struct lifecycle *life_of(struct run *run)
{
    return CONTAINER_OF(run, struct lifecycle, run);
}

static enum phase phase_of(const struct run *run)
{
    return ((const struct lifecycle *)run)->phase;
}

/* The only place where the phase changes. False, with no change, for a move that the table lacks.
 */
static bool enter_phase(struct run *run, enum phase next)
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

/* The outcome */

static void end(struct run *run, enum run_status status)
{
    run->result.status = status;
    life_of(run)->is_turned_away |= phase_of(run) == OPENING;
    bool keeps_worker = status == RUN_PENDING && run->request.may_stay_dormant && !run->session &&
                        phase_of(run) == RUNNING && calls_await_only_clients(run->calls);
    if (!enter_phase(run, ENDED))
        return;
    if (!keeps_worker || !execution_suspend(run->execution))
        execution_stop(run->execution, WORKER_MAY_BE_BUSY);
    run_post(run, EVENT_ENDED);
}

void run_overrule(struct run *run, enum run_status status, const char *name, const char *message)
{
    run_error_set(&run->result.error, name, message);
    if (status != RUN_LIMIT)
        run->result.limit = LIMIT_NONE;
    end(run, status);
}

void run_end_as_pending(struct run *run)
{
    if (!journal_is_full(run->journal)) {
        end(run, RUN_PENDING);
        return;
    }
    char message[256];
    snprintf(message, sizeof message,
             "The run cannot wait to be resumed, since it has read and written more than the "
             "%zu bytes that can be replayed (a quarter of memoryMb)%s",
             journal_limit(run->journal),
             run->budget.parent ? ", or than its tenant had room for (pool.tenantMemoryMb)" : "");
    run_overrule(run, RUN_ERROR, "JournalFull", message);
}

static bool has_outcome(const struct run *run)
{
    return phase_of(run) >= DRAINING;
}

void run_fail(struct run *run, const char *name, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!has_outcome(run))
        run_overrule(run, RUN_ERROR, name, message);
}

static void end_at_limit(struct run *run, enum run_limit limit, const char *message)
{
    if (has_outcome(run))
        return;
    run->result.limit = limit;
    run_overrule(run, RUN_LIMIT, "SandboxLimit", message);
}

void run_exceed_cap(struct run *run, enum run_limit limit, const char *key)
{
    char message[160];
    run_limit_describe(message, sizeof message, limit, &run->request.caps, key);
    end_at_limit(run, limit, message);
}

void run_exceed(struct run *run, enum run_limit limit)
{
    run_exceed_cap(run, limit, NULL);
}

void run_crash(struct run *run, const char *why)
{
    end_at_limit(run, LIMIT_CRASH, why);
}

void run_refuse(struct run *run, const struct error *error)
{
    struct lifecycle *life = life_of(run);
    if (run->request.observer->on_refused && (life->refusal = malloc(sizeof *error)))
        *life->refusal = *error;
    life->is_turned_away = true;
    bool is_store = error->kind == ERROR_BUSY || error->kind == ERROR_FAILED;
    run_overrule(run, RUN_ERROR, is_store ? "SandboxUnavailable" : "InvalidRun", error->message);
}

void run_lack_worker(struct run *run, const struct error *why)
{
    struct error busy;
    error_as(&busy, ERROR_BUSY, "%s", why->message);
    if (life_of(run)->is_stored_run || run->request.refuses_without_worker)
        run_refuse(run, &busy);
    else
        run_fail(run, "SandboxUnavailable", "%s", why->message);
}

void run_report(struct run *run, const struct run_result *stored)
{
    life_of(run)->stored_result = stored;
    end(run, stored->status);
}

void run_finish_program(struct run *run, const struct frame *done)
{
    struct run_result *result = &run->result;
    struct buf *value = &life_of(run)->value;
    bool threw = done->flags & FRAME_IS_ERROR;
    if (threw)
        run_error_read(&result->error, done->value.json);
    else if (!execution_take_value(run->execution, value))
        scan_compact(done->value.json.size ? done->value.json : SPAN("null"), value);
    budget_charge(&run->budget, value->size);
    if (value->failed) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    result->status = threw ? RUN_ERROR : RUN_OK;
    if (!threw)
        result->value = (struct value){.json = buf_span(value), .tagged = done->value.tagged};
    result->returned_nothing = !threw && done->value.json.size == 0;
    run_clock_set_time_left(run->clock, execution_drain_ms(run->execution));
    execution_stop(run->execution, threw ? WORKER_IS_IDLE : WORKER_HAS_RETURNED);
    enter_phase(run, DRAINING);
    run_post(run, threw ? EVENT_PROGRAM_THREW : EVENT_CALLS_CHANGED);
}

void run_abort(struct run *run)
{
    if (phase_of(run) == OPENING && opening_defer_abort(life_of(run)->opening))
        return;
    if (phase_of(run) == DRAINING)
        end(run, run->result.status);
    else if (!run_has_ended(run))
        run_overrule(run, RUN_ABORTED, "AbortError", "The run was aborted");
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
    enter_phase(run, RUNNING);
    execution_listen(run->execution, &live, run);
}

/* At once, and not from the queue: the worker's next frame may be in the same read. */
static void on_replay_end(struct run *run)
{
    replay_free(take_pointer(&life_of(run)->replay));
    if (life_of(run)->is_past) {
        end(run, RUN_OK);
        return;
    }
    go_live(run);
    run_post(run, EVENT_CAUGHT_UP);
}

static bool start_replay(struct run *run, struct error *error)
{
    struct lifecycle *life = life_of(run);
    enter_phase(run, REPLAYING);
    if (!(life->replay = replay_new(run, life->is_past, on_replay_end)))
        return error_no_memory(error);
    if (!execution_start(run->execution, true, error))
        return false;
    replay_advance(life->replay);
    return true;
}

static void tell_monitor(struct run *run)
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
    enter_phase(run, REBUILDING);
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
    tell_monitor(run);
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
    tell_monitor(run);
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
    enter_phase(run, PARKED);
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
        end(run, run->result.status);
}

static void finish(struct run *run)
{
    enter_phase(run, DONE);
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
            end(run, run->result.status);
        else if (!execution_has_timer(run->execution))
            run_fail(
                run, "Error",
                "The code waits for a promise that can never settle: no call or timer is left");
        break;
    }
}

static void free_run(struct run *run)
{
    struct lifecycle *life = life_of(run);
    session_free(run->session);
    replay_free(life->replay);
    execution_free(run->execution);
    calls_free(run->calls);
    functions_free(run->functions);
    persist_free(run->persistence);
    journal_free(run->journal);
    opening_free(life->opening);
    run_clock_free(run->clock);
    timer_free(life->queue_timer);
    timer_free(life->park_timer);
    run_error_free(&run->result.error);
    buf_free(&life->copies);
    buf_free(&life->value);
    budget_release(&run->budget, run->budget.used);
    free(life->refusal);
    free(life);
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
        free_run(run);
}

static void drain_queue(void *owner)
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

static void on_park_timer(void *run)
{
    run_post(run, EVENT_PARK_DUE);
}

/* Services to the parts */

bool run_reserve_memory(struct run *run, size_t size)
{
    struct budget *budget = &run->budget;
    bool fits = budget_fits(budget, size) &&
                (budget_fits(budget->parent, size) || budget->used + size <= SMALL_RUN_BYTES);
    if (fits)
        budget_charge(budget, size);
    return fits;
}

void run_exceed_memory(struct run *run, size_t size)
{
    const struct budget *tenant = run->budget.parent;
    char message[160];
    if (budget_fits(tenant, size) || run->budget.used + size > run->budget.limit) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    snprintf(message, sizeof message,
             "This tenant's runs and unread replies needed more than %zu MiB of memory "
             "(pool.tenantMemoryMb)",
             tenant->limit / MIB);
    end_at_limit(run, LIMIT_MEMORY, message);
}

void run_announce_call(struct run *run, const struct call_record *call)
{
    if (life_of(run)->monitor_data)
        run->context->monitor->on_call(life_of(run)->monitor_data, call);
    if (run->request.observer->on_call)
        run->request.observer->on_call(run->request.owner, call);
}

void run_update_stats(struct run *run)
{
    run->result.stats.ms = run_clock_elapsed(run->clock);
    execution_update_stats(run->execution);
}

/* Creation */

/* Moves a span into the run's copies, which have room for it. An absent one stays so. */
static void copy_span(struct buf *copies, struct span *span)
{
    const char *copy = copies->data + copies->size;
    buf_append(copies, *span);
    if (span->data)
        span->data = copy;
}

bool run_copy_request(struct run *run, struct error *error)
{
    struct run_request *request = &run->request;
    struct buf *copies = &life_of(run)->copies;
    if (request->input.json.size && !scan_validate(request->input.json, 0, error))
        return error_wrap(error, "the run's input");
    if (request->origin.size && !scan_validate(request->origin, SCAN_ANY_BYTES, error))
        return error_wrap(error, "the run's origin");
    /* Only now are the caps final, if the run came from the store. */
    run->budget.limit = (size_t)request->caps.memory_mb * MIB;
    budget_release(&run->budget, copies->size);
    buf_free(copies);
    if (!buf_reserve(copies,
                     request->code.size + request->input.json.size + request->origin.size + 1))
        return error_no_memory(error);
    request->code.data = request->code.data ? request->code.data : "";
    request->input.json.data = request->input.json.size ? request->input.json.data : NULL;
    copy_span(copies, &request->code);
    copy_span(copies, &request->input.json);
    copy_span(copies, &request->origin);
    budget_charge(&run->budget, copies->size);
    return true;
}

static struct run *new_run(const struct run_context *context, const struct run_request *request,
                           struct error *error)
{
    struct lifecycle *life = calloc(1, sizeof *life);
    if (!life) {
        error_no_memory(error);
        return NULL;
    }
    struct run *run = &life->run;
    *run = (struct run){
        .context = context, .request = *request, .budget.parent = request->tenant_budget};
    list_init(&run->result.logs);
    list_init(&run->result.calls);
    if ((life->queue_timer = timer_new(context->loop, drain_queue, life)) &&
        (life->park_timer = timer_new(context->loop, on_park_timer, run)) &&
        (run->clock = run_clock_new(run)) && (run->execution = execution_new(run)) &&
        (run->functions = functions_new(run, &request->policy)) && (run->calls = calls_new(run)) &&
        (run->journal = journal_new(run)) && (run->persistence = persist_new(run)))
        return run;
    free_run(run);
    error_no_memory(error);
    return NULL;
}

static bool begin(struct run *run, struct error *error)
{
    struct run_request *request = &run->request;
    if (!random_hex(run->result.id, sizeof run->result.id, error) ||
        !random_fill(run->seed, sizeof run->seed, error))
        return false;
    size_t most = (size_t)request->caps.max_input_bytes;
    if (request->code.size > most || request->input.json.size > most) {
        request->code = request->input.json = request->origin = SPAN_NONE; /* not copied */
        run_exceed(run, LIMIT_INPUT);
        tell_monitor(run);
        return true;
    }
    if (!run_copy_request(run, error))
        return false;
    if (request->retry_of || request->idempotency_key || request->session)
        return (life_of(run)->opening = opening_start(run, error)) != NULL;
    return run_launch(run, false, error);
}

struct run *run_start(const struct run_context *context, const struct run_request *request,
                      struct error *error)
{
    struct run *run = new_run(context, request, error);
    if (!run || begin(run, error))
        return run;
    free_run(run);
    return NULL;
}

struct run *run_resume(const struct run_context *context, const struct run_request *request,
                       const char *id, const struct answers *answers, struct error *error)
{
    struct run *run = new_run(context, request, error);
    if (!run)
        return NULL;
    run->request.code = SPAN_NONE;
    if ((life_of(run)->opening = opening_resume(run, id, answers, error)))
        return run;
    free_run(run);
    return NULL;
}

struct run *run_new_past(const struct run_context *context, const struct run_observer *observer,
                         void *owner)
{
    struct error ignored;
    struct run *run =
        new_run(context, &(struct run_request){.observer = observer, .owner = owner}, &ignored);
    if (run)
        life_of(run)->is_past = true;
    return run;
}

const char *run_id(const struct run *run)
{
    return run->result.id;
}

bool run_decide(struct run *run, const struct answer *decision)
{
    return !run_has_ended(run) && calls_decide(run->calls, decision);
}

void run_keep(struct run *run)
{
    run->request.keep = true;
    if (phase_of(run) != OPENING && !run_has_ended(run))
        persist_now(run->persistence);
}

bool run_is_stored(const struct run *run)
{
    return persist_has_lease(run->persistence);
}

struct buf run_take_value(struct run *run)
{
    struct buf value = life_of(run)->value;
    life_of(run)->value = (struct buf){0};
    budget_release(&run->budget, value.size);
    return value;
}

/* Dormancy */

bool run_stay_dormant(struct run *run)
{
    struct lifecycle *life = life_of(run);
    if (run->result.status != RUN_PENDING || !execution_is_suspended(run->execution) ||
        !persist_has_lease(run->persistence) || !enter_phase(run, DORMANT))
        return false;
    run_clock_pause(run->clock);
    run->budget.parent = run->request.tenant_budget;
    budget_charge(run->budget.parent, run->budget.used);
    life->monitor_data = NULL;
    life->dormant_since = clock_steady_ms();
    return true;
}

void run_discard(struct run *run)
{
    free_run(run);
}

static bool are_awaited_results(const struct run *run, const struct answers *answers)
{
    for (size_t i = 0; i < answers->count; i++) {
        const struct answer *answer = &answers->items[i];
        /* In rising order, so that none comes twice. */
        if ((answer->kind != ANSWER_RESULT && answer->kind != ANSWER_ERROR) ||
            !calls_await_client(run->calls, answer->seq) || (i && answer[-1].seq >= answer->seq))
            return false;
    }
    return answers->count > 0;
}

bool run_wake(struct run *run, const struct answers *answers, const struct run_observer *observer,
              void *owner)
{
    struct lifecycle *life = life_of(run);
    if (!are_awaited_results(run, answers) || !enter_phase(run, WAKING))
        return false;
    run->request.observer = observer;
    run->request.owner = owner;
    life->is_stored_run = true;
    run_clock_set_elapsed(run->clock, run->result.stats.ms);
    persist_retake(run->persistence, answers, clock_steady_ms() - life->dormant_since);
    return true;
}

struct run_version run_version_for(const struct run *run, const uint32_t *seqs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!calls_await_client(run->calls, seqs[i]) || (i && seqs[i - 1] >= seqs[i]))
            return (struct run_version){0};
    return persist_version(run->persistence);
}

#include "run/state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/scan.h"
#include "base/timer.h"
#include "run/journal/earlier.h"

double run_elapsed(const struct run *run)
{
    return clock_steady_ms() - run->started_at;
}

void run_free(struct run *run)
{
    lease_release(run->lease);
    timer_free(run->watchdog);
    timer_free(run->tick_timer);
    timer_free(run->after_return.timer);
    broker_free(run);
    lists_free(run);
    namespaces_close(run);
    keep_free(run);
    resume_free(run);
    buf_free(&run->replay.replies);
    earlier_free(run->earlier);
    approvals_free(run);
    logs_free(run);
    buf_free(&run->result.error.name);
    buf_free(&run->result.error.message);
    buf_free(&run->result.error.stack);
    buf_free(&run->copies);
    buf_free(&run->value);
    buf_free(&run->leftovers);
    free(run);
}

void run_update_stats(struct run *run)
{
    run->result.stats.ms = run_elapsed(run);
    run->result.stats.logs_dropped = run->logs_dropped_here + run->logs_dropped_there;
}

static void abandon_calls(struct run *run)
{
    for (enum call_stage stage = 0; stage < STAGE_COUNT && !run->is_turned_away; stage++)
        if (stage != STAGE_DEFERRED || run->result.status != RUN_PENDING)
            broker_abandon(run, stage);
}

void run_deliver(struct run *run)
{
    abandon_calls(run); /* those of a pending run that could not be stored */
    if (run->watch)
        run->context->monitor->on_end(run->watch, &run->result);
    if (!run->opening || !resume_deliver(run))
        run->request.observer->on_done(run->request.owner, &run->result);
    run_free(run);
}

static void conclude(struct run *run)
{
    abandon_calls(run);
    run_update_stats(run);
    if (!keep_to_the_end(run))
        run_deliver(run);
}

static void on_watchdog(void *owner)
{
    struct run *run = owner;
    if (run->phase == PHASE_ENDED)
        conclude(run);
    else if (run->phase == PHASE_OPENING)
        resume_on_timer(run);
    else
        watchdog_check(run);
}

enum worker_condition {
    WORKER_MAY_BE_BUSY,
    WORKER_AT_REST,
    WORKER_HAS_RETURNED,
};

static void dismiss_worker(struct run *run, enum worker_condition condition)
{
    if (!run->lease)
        return;
    double cpu_ms = lease_is_ready(run->lease) ? lease_cpu_ms(run->lease) : 0;
    if (cpu_ms > run->result.stats.cpu_ms)
        run->result.stats.cpu_ms = cpu_ms;
    if (condition == WORKER_MAY_BE_BUSY)
        lease_kill(run->lease);
    if (condition == WORKER_HAS_RETURNED)
        lease_release_clean(run->lease);
    else
        lease_release(run->lease);
    run->lease = NULL;
    timer_stop(run->tick_timer);
}

/* The result is delivered from the loop, so that no caller has the run freed under it. */
void run_end(struct run *run, enum run_status status)
{
    if (status == RUN_PENDING && run->journal.is_full) {
        char message[256];
        snprintf(message, sizeof message,
                 "The run cannot wait to be resumed, since it has read and written more than the "
                 "%zu bytes that can be replayed (a quarter of memoryMb)",
                 record_limit(run));
        run_overrule(run, RUN_ERROR, "JournalFull", message);
        return;
    }
    dismiss_worker(run, WORKER_MAY_BE_BUSY);
    run->is_turned_away |= run->phase == PHASE_OPENING;
    run->result.status = status;
    run->phase = PHASE_ENDED;
    timer_start(run->watchdog, 0);
}

static bool has_outcome(const struct run *run)
{
    return run->phase == PHASE_DRAINING || run->phase == PHASE_ENDED;
}

static void drain(struct run *run, enum run_status status)
{
    dismiss_worker(run, status == RUN_OK ? WORKER_HAS_RETURNED : WORKER_AT_REST);
    run->result.status = status;
    run->phase = PHASE_DRAINING;
    watchdog_set_time_left(run, after_return_drain_ms(run));
    run_review(run);
}

void run_return(struct run *run, struct value value)
{
    if (has_outcome(run))
        return;
    scan_compact(value.json.size ? value.json : SPAN("null"), &run->value);
    if (run->value.failed) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    run->result.value = (struct value){.json = buf_span(&run->value), .tagged = value.tagged};
    run->result.returned_nothing = value.json.size == 0;
    drain(run, RUN_OK);
}

void run_throw(struct run *run, struct span report)
{
    if (has_outcome(run))
        return;
    struct run_error *error = &run->result.error;
    if (!scan_string(scan_member(report, "name"), &error->name))
        buf_append(&error->name, SPAN("Error"));
    scan_string(scan_member(report, "message"), &error->message);
    scan_string(scan_member(report, "stack"), &error->stack);
    scan_integer(scan_member(report, "line"), &error->line);
    scan_integer(scan_member(report, "column"), &error->column);

    /* A program that has failed starts nothing more; but we wait to learn what it did start. */
    for (enum call_stage stage = 0; stage < STAGE_STORING; stage++)
        broker_abandon(run, stage);
    if (has_outcome(run))
        return;
    watchdog_set_paused(run, false);
    drain(run, RUN_ERROR);
}

void run_overrule(struct run *run, enum run_status status, const char *name, const char *message)
{
    struct run_error *error = &run->result.error;
    buf_truncate(&error->name, 0);
    buf_truncate(&error->message, 0);
    buf_truncate(&error->stack, 0);
    error->line = error->column = 0;
    if (status != RUN_LIMIT)
        run->result.limit = LIMIT_NONE;
    buf_append_text(&error->name, name);
    buf_append_text(&error->message, message);
    run_end(run, status);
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

void run_exceed(struct run *run, enum run_limit limit)
{
    static const struct {
        const char *cap, *what, *unit;
    } limits[] = {
        [LIMIT_TIMEOUT] = {"timeoutMs", "The run took longer than", "ms"},
        [LIMIT_BUSY] = {"busyMs", "The code used the CPU for longer than", "ms"},
        [LIMIT_MEMORY] = {"memoryMb", "The run needed more than", "MiB of memory"},
        [LIMIT_OPS] = {"maxOps", "The code tried to make more than", "calls"},
        [LIMIT_INPUT] = {"maxInputBytes", "The code, or an input, is larger than", "bytes"},
        [LIMIT_OUTPUT] = {"maxOutputBytes", "A call's result, or the value, is larger than",
                          "bytes"},
    };
    bool by_files = limit == LIMIT_OPS && run->file_ops_exceeded;
    const struct cap_info *cap = cap_find(span_of(by_files ? "maxFileOps" : limits[limit].cap));
    char message[160];
    snprintf(message, sizeof message, "%s %" PRId64 " %s (%s)", limits[limit].what,
             cap_get(&run->request.caps, cap), limits[limit].unit, cap->key);
    end_at_limit(run, limit, message);
}

void run_crash(struct run *run, const char *why)
{
    end_at_limit(run, LIMIT_CRASH, why);
}

void run_abort(struct run *run)
{
    if (run->phase == PHASE_OPENING && resume_defer_abort(run))
        return;
    if (run->phase == PHASE_DRAINING)
        run_end(run, run->result.status);
    else if (run->phase != PHASE_ENDED)
        run_overrule(run, RUN_ABORTED, "AbortError", "The run was aborted");
}

/* Whether the guest will make no further call until something is sent to it. */
static bool is_at_rest(const struct run *run)
{
    if (run->replay.is_on || run->is_taking_answers)
        return false;
    return run->phase == PHASE_DRAINING || (run->phase == PHASE_RUNNING && run->idle) ||
           (run->phase == PHASE_BLOCKED && run->blocked_by_call);
}

/* Whether a call is on its way, and needs nobody's word to get further. */
static bool has_calls_under_way(const struct run *run)
{
    for (enum call_stage stage = STAGE_DECIDED; stage < STAGE_COUNT; stage++)
        if (broker_has(run, stage))
            return true;
    return false;
}

void run_park(struct run *run)
{
    if (!run_has_worker(run) || !is_at_rest(run) || has_calls_under_way(run) ||
        timer_running(run->tick_timer) || !replay_is_possible(run))
        return;
    dismiss_worker(run, WORKER_AT_REST);
    run->phase = PHASE_PARKED;
}

void run_review(struct run *run)
{
    if (is_at_rest(run))
        approvals_ask(run);
    if (!is_at_rest(run) || broker_has(run, STAGE_GATED) || broker_has(run, STAGE_ASKED) ||
        has_calls_under_way(run))
        return;
    if (broker_has(run, STAGE_DEFERRED))
        run_end(run, RUN_PENDING);
    else if (broker_has(run, STAGE_HELD))
        retry_refuse_held(CONTAINER_OF(run->stages[STAGE_HELD].next, struct call, stage_link));
    else if (run->phase == PHASE_DRAINING)
        run_end(run, run->result.status);
    else if (!timer_running(run->tick_timer))
        run_fail(run, "Error",
                 "The code waits for a promise that can never settle: no call or timer is left");
}

/* Moves a span into the run's copies, which have room for it. An absent one stays so. */
static void copy_span(struct run *run, struct span *span)
{
    const char *copy = run->copies.data + run->copies.size;
    buf_append(&run->copies, *span);
    if (span->data)
        span->data = copy;
}

bool run_copy_request(struct run *run, struct error *error)
{
    struct run_request *request = &run->request;
    if (request->input.json.size && !scan_validate(request->input.json, 0, error))
        return error_wrap(error, "the run's input");
    if (request->origin.size && !scan_validate(request->origin, SCAN_ANY_BYTES, error))
        return error_wrap(error, "the run's origin");
    buf_free(&run->copies);
    if (!buf_reserve(&run->copies,
                     request->code.size + request->input.json.size + request->origin.size + 1))
        return error_no_memory(error);
    request->code.data = request->code.data ? request->code.data : "";
    request->input.json.data = request->input.json.size ? request->input.json.data : NULL;
    copy_span(run, &request->code);
    copy_span(run, &request->input.json);
    copy_span(run, &request->origin);
    return true;
}

static bool draw_identity(struct run *run, struct error *error)
{
    return random_hex(run->result.id, sizeof run->result.id, error) &&
           random_fill(run->seed, sizeof run->seed, error);
}

static void tell_monitor(struct run *run)
{
    const struct run_context *context = run->context;
    if (context->monitor)
        run->watch = context->monitor->on_start(context->monitor_owner, run, &run->request);
}

bool run_launch(struct run *run, struct error *error)
{
    run->deadline = clock_steady_ms() + (double)run->request.caps.timeout_ms;
    if (!start_claim_worker(run, FLAVOR_PLAIN, error))
        return false;
    watchdog_arm(run);
    tell_monitor(run);
    return true;
}

static bool begin(struct run *run, struct error *error)
{
    struct run_request *request = &run->request;
    if (!draw_identity(run, error))
        return false;
    size_t most = (size_t)request->caps.max_input_bytes;
    if (request->code.size > most || request->input.json.size > most) {
        run->is_turned_away = true;
        request->code = request->input.json = request->origin = SPAN_NONE; /* not copied */
        run_exceed(run, LIMIT_INPUT);
        tell_monitor(run);
        return true;
    }
    if (!run_copy_request(run, error))
        return false;
    if (request->retry_of || request->idempotency_key)
        return resume_open_new(run, error);
    return run_launch(run, error);
}

struct run *run_new(const struct run_context *context, const struct run_request *request,
                    struct error *error)
{
    struct run *run = malloc(sizeof *run);
    if (!run) {
        error_no_memory(error);
        return NULL;
    }
    *run = (struct run){
        .context = context,
        .request = *request,
        .phase = PHASE_WAITING,
        .watchdog = timer_new(context->loop, on_watchdog, run),
        .tick_timer = timer_new(context->loop, frames_send_tick, run),
        .started_at = clock_steady_ms(),
    };
    list_init(&run->absent_providers);
    list_init(&run->absent_tools);
    list_init(&run->result.logs);
    list_init(&run->result.calls);
    for (enum call_stage stage = 0; stage < STAGE_COUNT; stage++)
        list_init(&run->stages[stage]);
    if (((run->watchdog && run->tick_timer) || error_no_memory(error)) &&
        namespaces_open(run, &request->policy, error))
        return run;
    run_free(run);
    return NULL;
}

struct run *run_start(const struct run_context *context, const struct run_request *request,
                      struct error *error)
{
    struct run *run = run_new(context, request, error);
    if (!run || begin(run, error))
        return run;
    run_free(run);
    return NULL;
}

const char *run_id(const struct run *run)
{
    return run->result.id;
}

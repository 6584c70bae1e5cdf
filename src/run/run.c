#include "run/state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/scan.h"
#include "base/timer.h"

/* How long calls that are still open when the code is done may take. */
#define GRACE_MS 2000

double run_elapsed(const struct run *run)
{
    return clock_steady_ms() - run->started_at;
}

static void free_run(struct run *run)
{
    lease_release(run->lease);
    timer_free(run->watchdog);
    timer_free(run->tick_timer);
    broker_free(run);
    namespaces_close(run);
    logs_free(run);
    buf_free(&run->result.error.name);
    buf_free(&run->result.error.message);
    buf_free(&run->result.error.stack);
    buf_free(&run->copies);
    buf_free(&run->value);
    free(run);
}

static void deliver_result(struct run *run)
{
    for (enum call_stage stage = 0; stage < STAGE_COUNT; stage++)
        if (stage != STAGE_DEFERRED || run->result.status != RUN_PENDING)
            broker_abandon(run, stage);
    run->result.stats.ms = run_elapsed(run);
    run->result.stats.logs_dropped = run->logs_dropped_here + run->logs_dropped_there;
    run->request.observer->on_done(run->request.owner, &run->result);
    free_run(run);
}

static void on_watchdog(void *owner)
{
    struct run *run = owner;
    if (run->phase == PHASE_ENDED)
        deliver_result(run);
    else
        watchdog_check(run);
}

static void dismiss_worker(struct run *run, bool may_be_busy)
{
    if (!run->lease)
        return;
    double cpu_ms = lease_is_ready(run->lease) ? lease_cpu_ms(run->lease) : 0;
    if (cpu_ms > run->result.stats.cpu_ms)
        run->result.stats.cpu_ms = cpu_ms;
    if (may_be_busy)
        lease_kill(run->lease);
    lease_release(run->lease);
    run->lease = NULL;
    timer_stop(run->tick_timer);
}

/* The result is delivered from the loop, so that no caller has the run freed under it. */
void run_end(struct run *run, enum run_status status)
{
    dismiss_worker(run, true);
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
    dismiss_worker(run, false);
    run->result.status = status;
    run->phase = PHASE_DRAINING;
    run->deadline = (run->paused_at ? run->paused_at : clock_steady_ms()) + GRACE_MS;
    watchdog_arm(run);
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
    for (enum call_stage stage = 0; stage < STAGE_IN_FLIGHT; stage++)
        broker_abandon(run, stage);
    if (has_outcome(run))
        return;
    watchdog_set_paused(run, false);
    drain(run, RUN_ERROR);
}

static void end_with_error(struct run *run, enum run_status status, const char *name,
                           const char *message)
{
    struct run_error *error = &run->result.error;
    buf_truncate(&error->name, 0);
    buf_truncate(&error->message, 0);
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
        end_with_error(run, RUN_ERROR, name, message);
}

static void end_at_limit(struct run *run, enum run_limit limit, const char *message)
{
    if (has_outcome(run))
        return;
    run->result.limit = limit;
    end_with_error(run, RUN_LIMIT, "SandboxLimit", message);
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
    if (run->phase == PHASE_DRAINING)
        run_end(run, run->result.status);
    else if (run->phase != PHASE_ENDED)
        end_with_error(run, RUN_ABORTED, "AbortError", "The run was aborted");
}

/* Whether the guest will make no further call until something is sent to it. */
static bool is_at_rest(const struct run *run)
{
    return run->phase == PHASE_DRAINING || (run->phase == PHASE_RUNNING && run->idle) ||
           (run->phase == PHASE_BLOCKED && run->blocked_by_call);
}

void run_review(struct run *run)
{
    if (is_at_rest(run))
        approvals_ask(run);
    if (!is_at_rest(run) || broker_has(run, STAGE_GATED) || broker_has(run, STAGE_ASKED) ||
        broker_has(run, STAGE_QUEUED) || broker_has(run, STAGE_IN_FLIGHT))
        return;
    if (broker_has(run, STAGE_DEFERRED))
        run_end(run, RUN_PENDING);
    else if (run->phase == PHASE_DRAINING)
        run_end(run, run->result.status);
    else if (!timer_running(run->tick_timer))
        run_fail(run, "Error",
                 "The code waits for a promise that can never settle: no call or timer is left");
}

static bool copy_request(struct run *run, struct error *error)
{
    struct run_request *request = &run->request;
    if (request->input.json.size && !scan_validate(request->input.json, 0, error))
        return error_wrap(error, "the run's input");
    buf_append(&run->copies, request->code);
    buf_append(&run->copies, request->input.json);
    if (run->copies.failed)
        return error_no_memory(error);
    request->code.data = buf_text(&run->copies);
    request->input.json.data = request->code.data + request->code.size;
    return true;
}

static bool draw_identity(struct run *run, struct error *error)
{
    return random_hex(run->result.id, sizeof run->result.id, error) &&
           random_fill(run->seed, sizeof run->seed, error);
}

static bool begin(struct run *run, struct error *error)
{
    const struct run_request *request = &run->request;
    if (!run->watchdog || !run->tick_timer)
        return error_no_memory(error);
    if (!draw_identity(run, error) || !namespaces_open(run, error))
        return false;
    size_t most = (size_t)request->caps.max_input_bytes;
    if (request->code.size > most || request->input.json.size > most) {
        run_exceed(run, LIMIT_INPUT);
        return true;
    }
    if (!copy_request(run, error) || !start_claim_worker(run, FLAVOR_PLAIN, error))
        return false;
    watchdog_arm(run);
    return true;
}

struct run *run_start(const struct run_context *context, const struct run_request *request,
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
    run->deadline = run->started_at + (double)request->caps.timeout_ms;
    list_init(&run->result.logs);
    list_init(&run->result.calls);
    for (enum call_stage stage = 0; stage < STAGE_COUNT; stage++)
        list_init(&run->stages[stage]);
    if (begin(run, error))
        return run;
    free_run(run);
    return NULL;
}

const char *run_id(const struct run *run)
{
    return run->result.id;
}

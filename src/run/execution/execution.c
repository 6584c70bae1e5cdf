/* All that a worker can ask of its run is in the table of permissions here. It may be hostile. */
#include "run/execution/execution.h"

#include <math.h>

#include "base/emit.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "run/durability/journal.h"
#include "run/execution/after_return.h"
#include "run/execution/large_frames.h"
#include "run/execution/logs.h"
#include "run/leftovers.h"
#include "run/sessions/workers.h"
#include "worker_host/worker_host.h"

#define MAX_ERROR_BYTES (1 * MIB)
#define MAX_FAULT_BYTES (4 * KIB)
#define MAX_CODE_REQUEST (32 * KIB)
#define MAX_LEFTOVER_BYTES (10 * MIB)
/* A larger schema is not checked, since the worker would pay for it out of the run's memory. */
#define MAX_CHECKED_SCHEMA (1 * MIB)
/* So that polling takes a hundredth of the CPU cap at most. */
#define BUSY_MS_PER_SPIN 25

enum worker_state {
    STOPPED = 0,
    ACTIVE = 1,
    BLOCKED = 2,   /* it waits for a FRAME_REPLY, and may send nothing that the program asks for */
    SUSPENDED = 4, /* its run is pending */
};

struct execution {
    struct run *run;
    struct worker_host *host;
    struct cpu_account cpu;
    const struct execution_listener *listener;
    void *owner;

    enum worker_state state, state_before_suspension;
    size_t charged_backlog;
    struct buf call_ids;  /* of uint32_t: by seq, the id that the worker gave each call */
    uint32_t blocked_seq; /* while BLOCKED: the call, or 0 for a list */

    struct provider *code_provider; /* while BLOCKED: who has `code_request`, or NULL */
    struct code_request code_request;

    struct large_frames *large_frames;
    struct logs *logs;
    struct after_return *after_return; /* NULL until the program has returned with work left */
    struct buf leftovers;

    /* In a session. */
    bool awaits_start;
    struct buf later_readings;
    uint64_t logs_dropped_before; /* by the worker, in earlier runs */
};

static uint32_t call_count(const struct execution *execution)
{
    return (uint32_t)(execution->call_ids.size / sizeof(uint32_t));
}

/* Frames to the worker */

/* Results that a busy worker leaves unread pile up in the supervisor, so they count as the run's.
 */
static void charge_backlog(struct execution *execution)
{
    struct run *run = execution->run;
    budget_release(&run->budget, execution->charged_backlog);
    execution->charged_backlog = worker_host_backlog(execution->host);
    budget_charge(&run->budget, execution->charged_backlog);
}

static void send_frames(struct execution *execution, const struct frame *frames, size_t count)
{
    if (execution->state == STOPPED || execution->state == SUSPENDED)
        return;
    charge_backlog(execution);
    if (execution->charged_backlog && !run_reserve_memory(execution->run, 0))
        run_exceed_memory(execution->run, 0);
    else if (!worker_host_send(execution->host, frames, count))
        run_exceed(execution->run, LIMIT_MEMORY);
    charge_backlog(execution);
}

void execution_answer_list(struct execution *execution, bool is_error, struct value value)
{
    if (execution->state == BLOCKED)
        execution->state = ACTIVE;
    send_frames(execution,
                &(struct frame){FRAME_REPLY, is_error ? FRAME_IS_ERROR : 0, .value = value}, 1);
}

void execution_answer_call(struct execution *execution, uint32_t seq, bool is_error,
                           struct value value)
{
    if (seq < 1 || seq > call_count(execution))
        return;
    bool is_blocking = execution_is_blocked_on(execution, seq);
    if (is_blocking)
        execution->state = ACTIVE;
    const uint32_t *ids = (const void *)execution->call_ids.data;
    struct frame frame = {is_blocking ? FRAME_REPLY : FRAME_SETTLE, is_error ? FRAME_IS_ERROR : 0,
                          ids[seq - 1], .value = value};
    send_frames(execution, &frame, 1);
}

void execution_resend(struct execution *execution, enum frame_kind kind)
{
    send_frames(execution, &(struct frame){.kind = kind}, 1);
}

/* Frames from the worker */

static bool is_valid(const struct execution *execution, struct span json, unsigned rules)
{
    struct error error;
    if (json.size == 0 || scan_validate(json, rules, &error))
        return true;
    error_wrap(&error, "the worker sent a malformed frame");
    run_crash(execution->run, error.message);
    return false;
}

static void on_list(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    execution->state = BLOCKED;
    execution->blocked_seq = 0;
    if (functions_may_list(execution->run->functions, frame->target))
        execution->listener->on_list(execution->owner, frame->target);
    else
        run_crash(execution->run, "the worker asked for a list out of turn");
}

static void on_call(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    struct run *run = execution->run;
    large_frames_settle(execution->large_frames);
    charge_backlog(execution);
    const struct function *function = functions_get(run->functions, frame->target);
    if (!function || (frame->value.tagged && !(function->tool->flags & TOOL_CLONES))) {
        run_crash(run, "the worker made a call that it was not given");
        return;
    }
    /* With a repeated key, the approver and the server might read different values. */
    if (!is_valid(execution, frame->value.json, SCAN_UNIQUE_KEYS))
        return;
    buf_append_bytes(&execution->call_ids, &frame->id, sizeof frame->id);
    if (execution->call_ids.failed) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    struct call_request request = {call_count(execution), function, frame->value};
    if (frame->flags & FRAME_IS_ERROR) {
        request.fault = utf8_prefix(frame->value.bytes, MAX_FAULT_BYTES);
        request.input.bytes = SPAN_NONE;
    }
    if (frame->flags & FRAME_IS_BLOCKING) {
        execution->state = BLOCKED;
        execution->blocked_seq = request.seq;
    }
    execution->listener->on_call(execution->owner, &request);
}

static void on_schema(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    const struct function *function = functions_get(execution->run->functions, frame->target);
    struct span schema = span_of(function ? function->tool->input_schema : NULL);
    if (!schema.data)
        run_crash(execution->run, "the worker asked for a schema that it was not offered");
    else
        execution_answer_list(
            execution, false,
            (struct value){.bytes = schema.size > MAX_CHECKED_SCHEMA ? SPAN("true") : schema});
}

static void on_code_loaded(struct code_request *request, struct value code,
                           const struct error *error)
{
    struct execution *execution = CONTAINER_OF(request, struct execution, code_request);
    execution->code_provider = NULL;
    if (error)
        run_fail(execution->run, error->kind == ERROR_CONFLICT ? "ReplayMismatch" : "Error", "%s",
                 error->message);
    else
        execution_answer_list(execution, false, code);
}

static void on_code(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    const struct function *function = functions_get(execution->run->functions, frame->target);
    if (function && function->is_absent) {
        run_fail(execution->run, "ReplayMismatch",
                 "The program imported a package, and the config no longer has \"packages\"");
    } else if (!function || !function->provider->ops->load_code) {
        run_crash(execution->run, "the worker asked for code that it was not offered");
    } else if (is_valid(execution, frame->value.json, SCAN_UNIQUE_KEYS)) {
        execution->state = BLOCKED;
        execution->blocked_seq = 0;
        execution->code_provider = function->provider;
        execution->code_request = (struct code_request){on_code_loaded};
        function->provider->ops->load_code(function->provider, &execution->code_request,
                                           frame->value.json);
    }
}

static void cancel_code_request(struct execution *execution)
{
    struct provider *provider = take_pointer(&execution->code_provider);
    if (provider)
        provider->ops->cancel_code(provider, &execution->code_request);
}

static void on_log(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    if (frame->target >= LOG_LEVEL_COUNT)
        run_crash(execution->run, "the worker logged at an unknown level");
    else if (is_valid(execution, frame->value.json, 0))
        logs_add(execution->logs, frame->target, frame->value.bytes, frame->value.json);
}

static void on_idle(void *owner, const struct frame *frame)
{
    (void)frame;
    struct execution *execution = owner;
    charge_backlog(execution);
    execution->listener->on_idle(execution->owner);
}

static void on_clock(void *owner, const struct frame *frame)
{
    struct run *run = ((struct execution *)owner)->run;
    journal_add_for_replay(run->journal,
                           (struct entry){ENTRY_CLOCK, .value.bytes = frame->value.bytes});
}

static void on_returned(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    if (!execution->after_return)
        execution->after_return = after_return_new(execution->run, call_count(execution));
    if (execution->after_return)
        after_return_note(execution->after_return, frame->target);
    else
        run_exceed(execution->run, LIMIT_MEMORY);
}

static void on_leftovers(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    struct run *run = execution->run;
    if (!is_valid(execution, frame->value.json, 0))
        return;
    buf_truncate(&execution->leftovers, 0);
    scan_compact(frame->value.json, &execution->leftovers);
    run->result.leftovers = SPAN_NONE;
    if (execution->leftovers.failed)
        run_exceed(run, LIMIT_MEMORY);
    else if (!leftovers_are_well_formed(frame->value.json))
        run_crash(run, "the worker sent a malformed report of its unfinished work");
    else
        run->result.leftovers = buf_span(&execution->leftovers);
}

static void on_valid_value(void *owner, const struct frame *done)
{
    struct execution *execution = owner;
    execution->listener->on_done(execution->owner, done);
}

static void let_worker_go(struct execution *execution, enum worker_release how)
{
    execution->state = STOPPED;
    if (execution->awaits_start)
        worker_host_rest(execution->host);
    else
        worker_host_release(execution->host, how);
}

/* The worker has nothing more to say, so it goes at once. The frame stays charged meanwhile. */
static void check_large_value(struct execution *execution, const struct frame *done)
{
    if (!large_frames_check_value(execution->large_frames, done, on_valid_value, execution))
        run_exceed(execution->run, LIMIT_MEMORY);
    let_worker_go(execution, RELEASE_IDLE);
}

bool execution_take_value(struct execution *execution, struct buf *value)
{
    return large_frames_take_value(execution->large_frames, value);
}

static void on_done(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    execution->awaits_start =
        execution->run->request.session && (frame->flags & FRAME_AWAITS_START);
    if (frame->value.tagged && !execution->run->request.clone_value)
        run_crash(execution->run, "the worker sent tags that were not asked for");
    else if (frame->value.json.size >= LARGE_FRAME_BYTES && !(frame->flags & FRAME_IS_ERROR))
        check_large_value(execution, frame);
    else if (is_valid(execution, frame->value.json, 0))
        on_valid_value(execution, frame);
}

static bool is_within(struct run *run, const struct frame_header *header, size_t most,
                      enum run_limit limit)
{
    if (frame_size(header) - sizeof *header <= most)
        return true;
    run_exceed(run, limit);
    return false;
}

/* The same for a frame that the run will keep. */
static bool may_arrive(struct execution *execution, const struct frame_header *header, size_t most,
                       enum run_limit limit)
{
    if (!is_within(execution->run, header, most, limit))
        return false;
    large_frames_expect(execution->large_frames, frame_size(header));
    return true;
}

/* maxInputBytes covers neither a file's content, which maxWriteBytes does, nor an input's fault. */
static bool call_fits(void *owner, const struct frame_header *header)
{
    struct run *run = ((struct execution *)owner)->run;
    const struct function *function = functions_get(run->functions, header->target);
    size_t allowance = 0;
    if (header->flags & FRAME_IS_ERROR)
        allowance = MAX_FAULT_BYTES;
    else if (function && (function->tool->flags & TOOL_FILE_OP))
        allowance = (size_t)run->request.caps.memory_mb * MIB;
    size_t uncounted = header->bytes_size <= allowance ? header->bytes_size : 0;
    return may_arrive(owner, header, (size_t)run->request.caps.max_input_bytes + uncounted,
                      LIMIT_INPUT);
}

/* A character takes three bytes of the text at most, and six of the arguments. */
static bool log_fits(void *owner, const struct frame_header *header)
{
    struct run *run = ((struct execution *)owner)->run;
    return is_within(run, header, (size_t)run->request.caps.max_log_chars * 9 + KIB, LIMIT_OUTPUT);
}

static bool outcome_fits(void *owner, const struct frame_header *header)
{
    struct run *run = ((struct execution *)owner)->run;
    bool is_error = header->flags & FRAME_IS_ERROR;
    return may_arrive(owner, header,
                      is_error ? MAX_ERROR_BYTES : (size_t)run->request.caps.max_output_bytes,
                      LIMIT_OUTPUT);
}

/* clang-format off */
static const struct frame_permission permissions[FRAME_KIND_COUNT] = {
    [FRAME_LIST]          = {ACTIVE, 0,                  on_list},
    [FRAME_SCHEMA]        = {ACTIVE, 0,                  on_schema},
    [FRAME_CODE]          = {ACTIVE, MAX_CODE_REQUEST,   on_code},
    [FRAME_CALL]          = {ACTIVE, .fits = call_fits,    .handle = on_call},
    [FRAME_LOG]           = {ACTIVE, .fits = log_fits,     .handle = on_log},
    [FRAME_DONE]          = {ACTIVE, .fits = outcome_fits, .handle = on_done},
    [FRAME_IDLE]          = {ACTIVE, 0,                  on_idle},
    [FRAME_RETURNED]      = {ACTIVE, 0,                  on_returned},
    [FRAME_LEFTOVERS]     = {ACTIVE, MAX_LEFTOVER_BYTES, on_leftovers},
    [FRAME_CLOCK]         = {ACTIVE, FRAME_MAX_CLOCK,    on_clock},
    /* The worker host handles these itself. */
    [FRAME_NEEDS_FLAVOR]  = {ACTIVE},
    [FRAME_USAGE]         = {ACTIVE | BLOCKED | SUSPENDED},
    [FRAME_OUT_OF_MEMORY] = {ACTIVE | BLOCKED},
};
/* clang-format on */

/* The worker's life */

static unsigned state_of(void *owner)
{
    return ((const struct execution *)owner)->state;
}

static void on_failed(void *owner, enum worker_failure failure, const struct error *why)
{
    struct run *run = ((struct execution *)owner)->run;
    if (execution_is_suspended(owner))
        return; /* a replay will take its place */
    if (failure == WORKER_UNAVAILABLE)
        run_lack_worker(run, why);
    else if (failure == WORKER_CRASHED)
        run_crash(run, why->message);
    else
        run_exceed(run, failure == WORKER_OUT_OF_CPU ? LIMIT_BUSY : LIMIT_MEMORY);
}

static void on_tick(void *owner)
{
    journal_add_for_replay(((struct execution *)owner)->run->journal, (struct entry){ENTRY_TICK});
}

/* The `StartMessage` of guest/core/run.ts. */
static void emit_start_message(struct run *run, bool is_replay, struct buf *out)
{
    const struct run_request *request = &run->request;
    buf_append_char(out, '{');
    emit_json_field(out, "input", request->input.json);
    emit_flag_field(out, "inputTagged", request->input.tagged);
    regional_emit_members(out, &request->regional);
    emit_flag_field(out, "inSession", request->session != NULL);
    emit_flag_field(out, "strict", request->strict);
    emit_flag_field(out, "freeze", request->freeze);
    emit_flag_field(out, "cloneValue", request->clone_value);
    emit_flag_field(out, "logArguments", request->log_arguments);
    emit_integer_field(out, "timeoutMs", request->caps.timeout_ms);
    emit_integer_field(out, "maxLogLines", request->caps.max_log_lines);
    emit_integer_field(out, "maxLogChars", request->caps.max_log_chars);
    emit_key(out, "namespaces");
    /* A replay asks for each list, since the program may have found its provider down. */
    functions_emit_namespaces(run->functions, !is_replay, out);
    buf_append_char(out, '}');
}

static void append_readings(struct buf *out, struct span journal)
{
    for (struct entry entry; entry_take(&journal, &entry);)
        if (entry.kind == ENTRY_CLOCK)
            buf_append(out, entry.value.bytes);
}

void execution_expect_journal(struct execution *execution, struct span journal)
{
    append_readings(&execution->later_readings, journal);
}

static void append_setup(const struct execution *execution, struct buf *out)
{
    const struct run *run = execution->run;
    const struct caps *caps = &run->request.caps;
    bool serves_many = run->request.session || pool_resets(run->context->pool);
    struct worker_setup setup = {
        .memory_bytes = (uint64_t)caps->memory_mb * MIB,
        /* The kernel's count would run on from one run of a worker to the next. */
        .cpu_seconds = serves_many ? 0 : (uint64_t)caps->busy_ms / 1000 + 3,
        .reports_clock = run->context->store || run->request.session,
        .spins = (uint64_t)caps->busy_ms / BUSY_MS_PER_SPIN,
    };
    memcpy(setup.seed, run->seed, sizeof setup.seed);
    buf_append_bytes(out, &setup, sizeof setup);
    append_readings(out, journal_entries(run->journal));
    buf_append(out, buf_span(&execution->later_readings));
    out->failed |= execution->later_readings.failed;
}

static bool acquire_worker(const struct execution *execution, struct error *error)
{
    const struct run *run = execution->run;
    /* Which runs may follow each other on a worker that is reset: its memory limit cannot rise. */
    AUTO_BUF struct buf reuse_key = {0};
    if (pool_resets(run->context->pool) && !run->request.session) {
        emit_integer(&reuse_key, run->request.caps.memory_mb);
        emit_text_field(&reuse_key, "tenant", run->request.tenant);
    }
    session_workers_make_room(run->context->session_workers);
    /* A session's later runs may be TypeScript, and by then its worker cannot be replaced. */
    enum flavor flavor = run->request.session ? FLAVOR_TYPESCRIPT : FLAVOR_PLAIN;
    return reuse_key.failed
               ? error_no_memory(error)
               : worker_host_acquire(execution->host, flavor, buf_text(&reuse_key), error);
}

bool execution_start(struct execution *execution, bool is_replay, struct error *error)
{
    static const struct worker_host_handler handler = {permissions, state_of, on_failed,
                                                       .on_tick = on_tick};
    struct run *run = execution->run;
    bool is_adopted = worker_host_has_worker(execution->host);
    AUTO_BUF struct buf setup = {0}, message = {0};
    if (!is_adopted)
        append_setup(execution, &setup);
    emit_start_message(run, is_replay, &message);
    if (setup.failed || message.failed)
        return error_no_memory(error);

    execution->cpu = (struct cpu_account){.limit_ms = (double)run->request.caps.busy_ms};
    buf_truncate(&execution->call_ids, 0);
    logs_expect_again(execution->logs);
    worker_host_attach(execution->host, &handler, execution,
                       (size_t)run->request.caps.memory_mb * MIB);
    worker_host_set_account(execution->host, &execution->cpu);
    if (!is_adopted && !acquire_worker(execution, error))
        return false;
    execution->state = ACTIVE;
    struct frame frames[] = {
        {.kind = FRAME_SETUP, .value.bytes = buf_span(&setup)},
        {.kind = FRAME_START, .value = {buf_span(&message), run->request.code}},
    };
    return worker_host_send(execution->host, frames + is_adopted, COUNT_OF(frames) - is_adopted) ||
           error_no_memory(error);
}

bool execution_awaits_start(const struct execution *execution)
{
    return execution->awaits_start;
}

struct worker_host *execution_take_worker(struct execution *execution)
{
    large_frames_free(take_pointer(&execution->large_frames));
    return take_pointer(&execution->host);
}

bool execution_adopt_worker(struct execution *execution, struct worker_host *host)
{
    struct large_frames *large_frames =
        worker_host_has_worker(host) ? large_frames_new(execution->run, host) : NULL;
    worker_host_free(large_frames ? execution_take_worker(execution) : host);
    if (!large_frames)
        return false;
    execution->host = host;
    execution->large_frames = large_frames;
    execution->logs_dropped_before = worker_host_usage(host).logs_dropped;
    return true;
}

void execution_stop(struct execution *execution, enum worker_condition condition)
{
    static const enum worker_release releases[] = {[WORKER_MAY_BE_BUSY] = RELEASE_BUSY,
                                                   [WORKER_IS_IDLE] = RELEASE_IDLE,
                                                   [WORKER_HAS_RETURNED] = RELEASE_REUSABLE};
    cancel_code_request(execution);
    let_worker_go(execution, releases[condition]);
    large_frames_settle(execution->large_frames);
    charge_backlog(execution);
    execution_update_stats(execution);
}

/* A timer would have to stand still meanwhile, and only a replay can start it again. */
bool execution_suspend(struct execution *execution)
{
    if (!execution_is_waiting(execution) || execution_has_timer(execution) ||
        execution->after_return || !worker_host_charge(execution->host))
        return false;
    execution->state_before_suspension = execution->state;
    execution->state = SUSPENDED;
    return true;
}

bool execution_is_suspended(const struct execution *execution)
{
    return execution->state == SUSPENDED;
}

bool execution_unsuspend(struct execution *execution)
{
    bool has_worker = worker_host_has_worker(execution->host);
    execution->state = has_worker ? execution->state_before_suspension : STOPPED;
    return has_worker;
}

struct execution *execution_new(struct run *run)
{
    struct execution *execution = malloc(sizeof *execution);
    if (!execution)
        return NULL;
    *execution = (struct execution){
        .run = run,
        .host = worker_host_new(run->context->loop, run->context->pool),
        .logs = logs_new(run),
    };
    execution->large_frames = large_frames_new(run, execution->host);
    if (execution->host && execution->logs && execution->large_frames)
        return execution;
    execution_free(execution);
    return NULL;
}

void execution_free(struct execution *execution)
{
    if (!execution)
        return;
    cancel_code_request(execution);
    large_frames_free(execution->large_frames);
    worker_host_free(execution->host);
    logs_free(execution->logs);
    after_return_free(execution->after_return);
    buf_free(&execution->call_ids);
    buf_free(&execution->leftovers);
    buf_free(&execution->later_readings);
    free(execution);
}

void execution_listen(struct execution *execution, const struct execution_listener *listener,
                      void *owner)
{
    execution->listener = listener;
    execution->owner = owner;
}

bool execution_is_waiting(const struct execution *execution)
{
    return execution->state == BLOCKED ? execution->blocked_seq != 0
                                       : worker_host_is_idle(execution->host);
}

bool execution_is_blocked_on(const struct execution *execution, uint32_t seq)
{
    return execution->state == BLOCKED && execution->blocked_seq == seq;
}

bool execution_has_timer(const struct execution *execution)
{
    return worker_host_has_timer(execution->host);
}

static void drop_remaining_work(struct execution *execution)
{
    if (!after_return_give_up(execution->after_return))
        return;
    journal_add_for_replay(execution->run->journal, (struct entry){ENTRY_FINISH});
    execution_resend(execution, FRAME_FINISH);
}

void execution_check_for_stall(struct execution *execution)
{
    if (after_return_has_stalled(execution->after_return, worker_host_is_idle(execution->host)))
        drop_remaining_work(execution);
}

void execution_time_out(struct execution *execution)
{
    if (after_return_only_waits(execution->after_return, call_count(execution))) {
        drop_remaining_work(execution);
        return;
    }
    /* The loop runs its timers before it reads, so the program's last lines may still be unread. */
    worker_host_kill_and_drain(execution->host);
    run_exceed(execution->run, LIMIT_TIMEOUT);
}

double execution_drain_ms(const struct execution *execution)
{
    return after_return_drain_ms(execution->after_return);
}

void execution_restore_log(struct execution *execution, const struct log_entry *entry)
{
    logs_restore(execution->logs, entry);
}

void execution_update_stats(struct execution *execution)
{
    struct run_stats *stats = &execution->run->result.stats;
    struct worker_usage usage = worker_host_usage(execution->host);
    stats->cpu_ms = fmax(stats->cpu_ms, execution->cpu.used_ms);
    if (usage.peak_memory_bytes)
        stats->memory_bytes = usage.peak_memory_bytes;
    stats->logs_dropped =
        logs_dropped(execution->logs) + usage.logs_dropped - execution->logs_dropped_before;
}

/* All that a worker can ask of its run is in the table of permissions here. It may be hostile. */
#include "run/execution/execution.h"

#include <math.h>

#include "base/scan.h"
#include "base/utf8.h"
#include "run/execution/large_frames.h"
#include "run/execution/start.h"
#include "run/leftovers.h"

#define MAX_ERROR_BYTES (1 * MIB)
#define MAX_FAULT_BYTES (4 * KIB)
#define MAX_CODE_REQUEST (32 * KIB)
#define MAX_LEFTOVER_BYTES (10 * MIB)

enum worker_state {
    STOPPED = 0,
    ACTIVE = 1,
    BLOCKED = 2, /* it waits for a FRAME_REPLY, and may send nothing that the program asks for */
    DORMANT = 4, /* its run is pending */
};

struct execution {
    struct run *run;
    struct worker_host *host;
    struct cpu_account cpu;
    const struct execution_listener *listener;

    enum worker_state state, state_before_dormancy;
    size_t charged_backlog;
    struct buf call_ids;  /* of uint32_t: by seq, the id that the worker gave each call */
    uint32_t blocked_seq; /* while BLOCKED: the call, or 0 for a list or for code */
    struct large_frames large_frames;
    struct buf leftovers; /* the result's */

    /* In a session. */
    bool awaits_start;
    struct buf later_readings;    /* of the clock: see execution_expect_journal */
    uint64_t logs_dropped_before; /* by the worker, in earlier runs */
};

uint32_t execution_call_count(const struct execution *execution)
{
    return (uint32_t)(execution->call_ids.size / sizeof(uint32_t));
}

/* Frames to the worker */

/* Results that a busy worker leaves unread pile up in the supervisor, so the run pays for them. */
static void charge_backlog(struct execution *execution)
{
    struct run *run = execution->run;
    budget_release(&run->budget, execution->charged_backlog);
    execution->charged_backlog = worker_host_backlog(execution->host);
    budget_charge(&run->budget, execution->charged_backlog);
}

void execution_send(struct execution *execution, const struct frame *frame)
{
    if (execution->state == STOPPED || execution->state == DORMANT)
        return;
    charge_backlog(execution);
    if (execution->charged_backlog && !run_reserve_memory(execution->run, 0))
        run_exceed_memory(execution->run, 0);
    else if (!worker_host_send(execution->host, frame, 1))
        run_exceed(execution->run, LIMIT_MEMORY);
    charge_backlog(execution);
}

void execution_reply(struct execution *execution, bool is_error, struct value value)
{
    if (execution->state == BLOCKED)
        execution->state = ACTIVE;
    execution_send(execution,
                   &(struct frame){FRAME_REPLY, is_error ? FRAME_IS_ERROR : 0, .value = value});
}

void execution_settle_call(struct execution *execution, uint32_t seq, bool is_error,
                           struct value value)
{
    if (seq < 1 || seq > execution_call_count(execution))
        return;
    bool is_blocking = execution_is_blocked_on(execution, seq);
    if (is_blocking)
        execution->state = ACTIVE;
    const uint32_t *ids = (const void *)execution->call_ids.data;
    struct frame frame = {is_blocking ? FRAME_REPLY : FRAME_SETTLE, is_error ? FRAME_IS_ERROR : 0,
                          ids[seq - 1], .value = value};
    execution_send(execution, &frame);
}

/* Frames from the worker */

static void block_on(struct execution *execution, uint32_t seq)
{
    execution->state = BLOCKED;
    execution->blocked_seq = seq;
}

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
    block_on(execution, 0);
    if (functions_may_list(execution->run->functions, frame->target))
        execution->listener->on_list(execution->run, frame->target);
    else
        run_crash(execution->run, "the worker asked for a list out of turn");
}

static void on_call(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    struct run *run = execution->run;
    large_frames_settle(&execution->large_frames);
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
    struct call_request request = {execution_call_count(execution), function, frame->value};
    if (frame->flags & FRAME_IS_ERROR) {
        request.fault = utf8_prefix(frame->value.bytes, MAX_FAULT_BYTES);
        request.input.bytes = SPAN_NONE;
    }
    if (frame->flags & FRAME_IS_BLOCKING)
        block_on(execution, request.seq);
    execution->listener->on_call(run, &request);
}

static void on_schema(void *owner, const struct frame *frame)
{
    functions_send_schema(((struct execution *)owner)->run->functions, frame->target);
}

static void on_code(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    block_on(execution, 0);
    if (is_valid(execution, frame->value.json, SCAN_UNIQUE_KEYS))
        functions_request_code(execution->run->functions, frame->target, frame->value.json);
}

static void on_log(void *owner, const struct frame *frame)
{
    struct execution *execution = owner;
    if (frame->target >= LOG_LEVEL_COUNT)
        run_crash(execution->run, "the worker logged at an unknown level");
    else if (is_valid(execution, frame->value.json, 0))
        logs_add(execution->run, frame->target, frame->value.bytes, frame->value.json);
}

static void on_idle(void *owner, const struct frame *frame)
{
    (void)frame;
    struct execution *execution = owner;
    charge_backlog(execution);
    execution->listener->on_idle(execution->run);
}

static void on_clock(void *owner, const struct frame *frame)
{
    struct run *run = ((struct execution *)owner)->run;
    journal_add_for_replay(run, (struct entry){ENTRY_CLOCK, .value.bytes = frame->value.bytes});
}

static void on_returned(void *owner, const struct frame *frame)
{
    after_return_note(((struct execution *)owner)->run, frame->target);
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

/* A worker that can serve its session's next run is kept. */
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
    if (!large_frames_check_value(&execution->large_frames, done, execution->listener->on_done))
        run_exceed(execution->run, LIMIT_MEMORY);
    let_worker_go(execution, RELEASE_IDLE);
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
        execution->listener->on_done(execution->run, frame);
}

static bool is_within(struct run *run, const struct frame_header *header, size_t most,
                      enum run_limit limit)
{
    if (frame_size(header) - sizeof *header <= most)
        return true;
    run_exceed(run, limit);
    return false;
}

/* As is_within, for a frame that the run will keep, and that the tenant must have room for. */
static bool may_arrive(struct execution *execution, const struct frame_header *header, size_t most,
                       enum run_limit limit)
{
    if (!is_within(execution->run, header, most, limit))
        return false;
    large_frames_expect(&execution->large_frames, frame_size(header));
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
    [FRAME_USAGE]         = {ACTIVE | BLOCKED | DORMANT},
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
    if (execution_is_dormant(owner))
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
    journal_add_for_replay(((struct execution *)owner)->run, (struct entry){ENTRY_TICK});
}

void execution_expect_journal(struct execution *execution, struct span journal)
{
    start_append_readings(&execution->later_readings, journal);
}

bool execution_start(struct execution *execution, struct error *error)
{
    static const struct worker_host_handler handler = {permissions, state_of, on_failed,
                                                       .on_tick = on_tick};
    struct run *run = execution->run;
    execution->cpu = (struct cpu_account){.limit_ms = (double)run->request.caps.busy_ms};
    buf_truncate(&execution->call_ids, 0);
    logs_skip_repeats(run);
    worker_host_attach(execution->host, &handler, execution,
                       (size_t)run->request.caps.memory_mb * MIB);
    worker_host_set_account(execution->host, &execution->cpu);
    execution->large_frames.host = execution->host;
    execution->state = ACTIVE;
    return start_worker(run, execution->host, &execution->later_readings, error);
}

bool execution_awaits_start(const struct execution *execution)
{
    return execution->awaits_start;
}

struct worker_host *execution_take_worker(struct execution *execution)
{
    return take_pointer(&execution->host);
}

bool execution_adopt_worker(struct execution *execution, struct worker_host *host)
{
    bool is_alive = worker_host_has_worker(host);
    worker_host_free(is_alive ? execution->host : host);
    if (!is_alive)
        return false;
    execution->host = host;
    execution->logs_dropped_before = worker_host_usage(host).logs_dropped;
    return true;
}

void execution_stop(struct execution *execution, enum worker_release how)
{
    functions_cancel_code(execution->run->functions);
    let_worker_go(execution, how);
    large_frames_settle(&execution->large_frames);
    charge_backlog(execution);
    execution_update_stats(execution);
}

/* A timer would have to stand still while the run is pending, which only a replay can arrange. */
bool execution_make_dormant(struct execution *execution)
{
    if (!execution_is_waiting(execution) || execution_has_timer(execution) ||
        after_return_has_begun(execution->run) || !worker_host_charge(execution->host))
        return false;
    execution->state_before_dormancy = execution->state;
    execution->state = DORMANT;
    return true;
}

bool execution_is_dormant(const struct execution *execution)
{
    return execution->state == DORMANT;
}

bool execution_wake(struct execution *execution)
{
    bool has_worker = worker_host_has_worker(execution->host);
    execution->state = has_worker ? execution->state_before_dormancy : STOPPED;
    return has_worker;
}

struct execution *execution_new(struct run *run)
{
    AUTO_FREE struct execution *execution = malloc(sizeof *execution);
    if (!execution)
        return NULL;
    *execution = (struct execution){run, worker_host_new(run->context->loop, run->context->pool),
                                    .large_frames.run = run};
    return execution->host ? take_pointer(&execution) : NULL;
}

void execution_free(struct execution *execution)
{
    if (!execution)
        return;
    large_frames_free(&execution->large_frames);
    worker_host_free(execution->host);
    buf_free(&execution->call_ids);
    buf_free(&execution->leftovers);
    buf_free(&execution->later_readings);
    free(execution);
}

void execution_listen(struct execution *execution, const struct execution_listener *listener)
{
    execution->listener = listener;
}

bool execution_is_idle(const struct execution *execution)
{
    return worker_host_is_idle(execution->host);
}

bool execution_is_waiting(const struct execution *execution)
{
    return execution->state == BLOCKED ? execution->blocked_seq != 0 : execution_is_idle(execution);
}

bool execution_is_blocked_on(const struct execution *execution, uint32_t seq)
{
    return execution->state == BLOCKED && execution->blocked_seq == seq;
}

bool execution_has_timer(const struct execution *execution)
{
    return worker_host_has_timer(execution->host);
}

void execution_time_out(struct execution *execution)
{
    /* The loop runs its timers before it reads, so the program's last lines may still be unread. */
    worker_host_kill_and_drain(execution->host);
    run_exceed(execution->run, LIMIT_TIMEOUT);
}

void execution_update_stats(struct execution *execution)
{
    struct run *run = execution->run;
    struct run_stats *stats = &run->result.stats;
    stats->ms = run_clock_elapsed(&run->clock);
    struct worker_usage usage = worker_host_usage(execution->host);
    stats->cpu_ms = fmax(stats->cpu_ms, execution->cpu.used_ms);
    if (usage.peak_memory_bytes)
        stats->memory_bytes = usage.peak_memory_bytes;
    stats->logs_dropped =
        logs_dropped_count(run) + usage.logs_dropped - execution->logs_dropped_before;
}

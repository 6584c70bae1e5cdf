/* Everything that a worker can ask of its run is in the table here. The worker may be hostile. */
#include "run/state.h"

#include "base/emit.h"
#include "base/scan.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "run/leftovers.h"

#define MAX_ERROR_BYTES (1 * MIB)
#define MAX_FAULT_BYTES (4 * KIB)
#define MAX_LEFTOVER_BYTES (10 * MIB)

static bool is_valid(struct run *run, struct span json, unsigned rules)
{
    struct error error;
    if (json.size == 0 || scan_validate(json, rules, &error))
        return true;
    error_wrap(&error, "the worker sent a malformed frame");
    run_crash(run, error.message);
    return false;
}

static void on_list(struct run *run, const struct frame *frame)
{
    run->phase = PHASE_BLOCKED;
    run->blocked_by_call = false;
    if (!run->replay.is_on || !replay_match_failed_list(run, frame->target))
        namespaces_list(run, frame->target);
}

static void on_call(struct run *run, const struct frame *frame)
{
    const struct function *function = namespaces_function(run, frame->target);
    if (!function || (frame->value.tagged && !(function->tool->flags & TOOL_CLONES))) {
        run_crash(run, "the worker made a call that it was not given");
        return;
    }
    /* With a repeated key, the approver and the server might read different values. */
    if (!is_valid(run, frame->value.json, SCAN_UNIQUE_KEYS))
        return;
    if (frame->flags & FRAME_IS_BLOCKING) {
        run->phase = PHASE_BLOCKED;
        run->blocked_by_call = true;
    }
    /* A replay takes the recorded outcome, whatever the worker makes of the input by now. */
    struct frame call = *frame;
    struct span fault = SPAN_NONE;
    if (frame->flags & FRAME_IS_ERROR) {
        fault = utf8_prefix(frame->value.bytes, MAX_FAULT_BYTES);
        call.value.bytes = SPAN_NONE;
    }
    if (run->replay.is_on)
        replay_match_call(run, function, &call);
    else
        broker_accept(run, function, &call, fault);
    run_review(run);
}

static void on_schema(struct run *run, const struct frame *frame)
{
    namespaces_send_schema(run, frame->target);
}

static void on_log(struct run *run, const struct frame *frame)
{
    if (frame->target >= LOG_LEVEL_COUNT)
        run_crash(run, "the worker logged at an unknown level");
    else if (run->replay.logs_to_skip)
        run->replay.logs_to_skip--;
    else if (is_valid(run, frame->value.json, 0))
        logs_add(run, frame->target, frame->value.bytes, frame->value.json);
}

static void on_idle(struct run *run, const struct frame *frame)
{
    if (frame->id != run->frames_sent)
        return;
    if (run->replay.is_on) {
        replay_diverge(run, "came to a halt");
        return;
    }
    run->idle = true;
    if (frame->target == FRAME_NEVER)
        timer_stop(run->tick_timer);
    else
        timer_start(run->tick_timer, frame->target);
    run_review(run);
}

static void on_usage(struct run *run, const struct frame *frame)
{
    run->logs_dropped_there = frame->id;
    run->result.stats.memory_bytes = (uint64_t)frame->target * KIB;
}

static void on_clock(struct run *run, const struct frame *frame)
{
    record_event(run, (struct entry){ENTRY_CLOCK, .value.bytes = frame->value.bytes});
}

static void on_returned(struct run *run, const struct frame *frame)
{
    after_return_begin(run, frame->target);
}

static void on_leftovers(struct run *run, const struct frame *frame)
{
    if (!is_valid(run, frame->value.json, 0))
        return;
    buf_truncate(&run->leftovers, 0);
    scan_compact(frame->value.json, &run->leftovers);
    run->result.leftovers = SPAN_NONE;
    if (run->leftovers.failed)
        run_exceed(run, LIMIT_MEMORY);
    else if (!leftovers_are_well_formed(frame->value.json))
        run_crash(run, "the worker sent a malformed report of its unfinished work");
    else
        run->result.leftovers = buf_span(&run->leftovers);
}

static void on_done(struct run *run, const struct frame *frame)
{
    if (frame->value.tagged && !run->request.clone_value)
        run_crash(run, "the worker sent tags that were not asked for");
    else if (!is_valid(run, frame->value.json, 0))
        return;
    else if (run->replay.is_on)
        replay_diverge(run, "ended");
    else if (frame->flags & FRAME_IS_ERROR)
        run_throw(run, frame->value.json);
    else
        run_return(run, frame->value);
}

static void on_out_of_memory(struct run *run, const struct frame *frame)
{
    (void)frame;
    run_exceed(run, LIMIT_MEMORY);
}

static void on_needs_flavor(struct run *run, const struct frame *frame)
{
    if (run->has_spoken || run->flavor != FLAVOR_PLAIN || frame->target != FLAVOR_TYPESCRIPT)
        run_crash(run, "the worker asked for another worker out of turn");
    else
        start_over(run, frame->target);
}

enum size_rule {
    SIZE_NONE,
    SIZE_INPUT,
    SIZE_OUTPUT,
    SIZE_LOG,
    SIZE_CLOCK,
    SIZE_LEFTOVERS,
};

static const struct permission {
    unsigned phases;
    enum size_rule size;
    bool is_from_code; /* so the code has begun to run, and must never start again */
    void (*handle)(struct run *run, const struct frame *frame);
} permissions[FRAME_KIND_COUNT] = {
    [FRAME_LIST] = {PHASE_RUNNING, SIZE_NONE, true, on_list},
    [FRAME_CALL] = {PHASE_RUNNING, SIZE_INPUT, true, on_call},
    [FRAME_SCHEMA] = {PHASE_RUNNING, SIZE_NONE, true, on_schema},
    [FRAME_LOG] = {PHASE_RUNNING, SIZE_LOG, true, on_log},
    [FRAME_IDLE] = {PHASE_RUNNING, SIZE_NONE, true, on_idle},
    [FRAME_RETURNED] = {PHASE_RUNNING, SIZE_NONE, true, on_returned},
    [FRAME_LEFTOVERS] = {PHASE_RUNNING, SIZE_LEFTOVERS, true, on_leftovers},
    [FRAME_DONE] = {PHASE_RUNNING, SIZE_OUTPUT, true, on_done},
    [FRAME_NEEDS_FLAVOR] = {PHASE_RUNNING, SIZE_NONE, false, on_needs_flavor},
    [FRAME_CLOCK] = {PHASE_RUNNING, SIZE_CLOCK, false, on_clock},
    [FRAME_USAGE] = {PHASE_RUNNING | PHASE_BLOCKED, SIZE_NONE, false, on_usage},
    [FRAME_OUT_OF_MEMORY] = {PHASE_RUNNING | PHASE_BLOCKED, SIZE_NONE, false, on_out_of_memory},
};

static size_t size_allowed(const struct caps *caps, enum size_rule rule, unsigned flags)
{
    switch (rule) {
    case SIZE_INPUT:
        return (size_t)caps->max_input_bytes;
    case SIZE_OUTPUT:
        return flags & FRAME_IS_ERROR ? MAX_ERROR_BYTES : (size_t)caps->max_output_bytes;
    case SIZE_LOG: /* three bytes a character for the text, and six for the arguments */
        return (size_t)caps->max_log_chars * 9 + KIB;
    case SIZE_CLOCK:
        return FRAME_MAX_CLOCK;
    case SIZE_LEFTOVERS:
        return MAX_LEFTOVER_BYTES;
    default:
        return 0;
    }
}

/* A file's content is bounded by the workspace's maxWriteBytes and by memory, not by maxInputBytes.
 */
static size_t file_content_size(struct run *run, const struct frame_header *header)
{
    const struct function *function =
        header->kind == FRAME_CALL ? namespaces_function(run, header->target) : NULL;
    bool fits = header->bytes_size <= (size_t)run->request.caps.memory_mb * MIB;
    return function && (function->tool->flags & TOOL_FILE_OP) && fits ? header->bytes_size : 0;
}

/* The bytes of a frame that its cap does not count. The reason for refusing an input is no input.
 */
static size_t uncapped_size(struct run *run, const struct frame_header *header)
{
    if (header->kind == FRAME_CALL && (header->flags & FRAME_IS_ERROR))
        return header->bytes_size <= MAX_FAULT_BYTES ? header->bytes_size : 0;
    return file_content_size(run, header);
}

bool frames_admit(void *owner, const struct frame_header *header)
{
    struct run *run = owner;
    if (header->kind >= FRAME_KIND_COUNT || !(permissions[header->kind].phases & run->phase))
        return false;
    enum size_rule rule = permissions[header->kind].size;
    if (frame_size(header) - sizeof *header - uncapped_size(run, header) <=
        size_allowed(&run->request.caps, rule, header->flags))
        return true;
    if (rule == SIZE_INPUT || rule == SIZE_OUTPUT || rule == SIZE_LOG)
        run_exceed(run, rule == SIZE_INPUT ? LIMIT_INPUT : LIMIT_OUTPUT);
    return false;
}

void frames_handle(void *owner, const struct frame *frame)
{
    struct run *run = owner;
    if (run->is_cut_off && frame->kind != FRAME_LOG && frame->kind != FRAME_USAGE)
        return;
    run->has_spoken |= permissions[frame->kind].is_from_code;
    permissions[frame->kind].handle(run, frame);
}

void frames_send(struct run *run, const struct frame *frame)
{
    if (!run_has_worker(run))
        return;
    /* Results that a busy worker leaves unread would otherwise pile up on our side. */
    if (lease_backlog(run->lease) > (size_t)run->request.caps.memory_mb * MIB) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    lease_send(run->lease, frame, 1);
    run->frames_sent++;
    run->idle = false;
    if (frame->kind == FRAME_REPLY)
        run->phase = PHASE_RUNNING;
    if (frame->kind == FRAME_REPLY || frame->kind == FRAME_SETTLE)
        after_return_note_activity(run);
}

bool frames_encode_error(struct run *run, const struct call_error *error, struct buf *json)
{
    buf_append_char(json, '{');
    emit_text_field(json, "name", error->name ? error->name : "Error");
    emit_string_field(json, "message", error->message);
    emit_text_field(json, "code", error->code);
    emit_text_field(json, "path", error->path);
    emit_json_field(json, "data", error->data);
    emit_string_field(json, "reason", error->reason.size ? error->reason : SPAN_NONE);
    buf_append_char(json, '}');
    if (!json->failed && json->size <= (size_t)run->request.caps.max_output_bytes + 4 * KIB)
        return true;
    run_exceed(run, json->failed ? LIMIT_MEMORY : LIMIT_OUTPUT);
    return false;
}

void frames_send_tick(void *owner)
{
    record_event(owner, (struct entry){ENTRY_TICK});
    frames_send(owner, &(struct frame){.kind = FRAME_TICK});
}

/* A call passes the caps, then approval, then the queue, and only then reaches its provider. */
#include "run/state.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/scan.h"
#include "base/utf8.h"

static struct call *first_call(const struct run *run, enum call_stage stage)
{
    return CONTAINER_OF(run->stages[stage].next, struct call, stage_link);
}

bool broker_has(const struct run *run, enum call_stage stage)
{
    return !list_empty(&run->stages[stage]);
}

void broker_move(struct call *call, enum call_stage stage)
{
    list_remove(&call->stage_link);
    call->stage = stage;
    /* The guest can do nothing until a blocking call is answered, so that goes first. */
    struct list *queue = &call->run->stages[stage];
    list_append(call->blocking && stage == STAGE_QUEUED ? queue->next : queue, &call->stage_link);
}

static bool count_call(struct run *run, const struct tool *tool)
{
    const struct caps *caps = &run->request.caps;
    bool on_files = tool->flags & TOOL_FILE_OP;
    uint64_t *used = on_files ? &run->result.stats.file_ops_used : &run->result.stats.ops_used;
    if (*used < (uint64_t)(on_files ? caps->max_file_ops : caps->max_ops)) {
        ++*used;
        return true;
    }
    run->file_ops_exceeded = on_files;
    run_exceed(run, LIMIT_OPS);
    return false;
}

/* After the name in the storage. The JSON loses its whitespace: a newline could end a message. */
static bool keep_input(struct call *call, struct value input)
{
    struct buf *storage = &call->storage;
    buf_append_char(storage, '\0');
    size_t json_at = storage->size;
    scan_compact(input.json, storage);
    size_t bytes_at = storage->size;
    buf_append(storage, input.bytes);
    if (storage->failed)
        return false;
    call->record.fn = storage->data;
    call->record.input = input;
    call->record.input.json = (struct span){storage->data + json_at, bytes_at - json_at};
    call->record.input.bytes.data = input.bytes.data ? storage->data + bytes_at : NULL;
    return true;
}

static size_t held_by(const struct call *call)
{
    return sizeof *call + call->storage.size;
}

static void free_call(struct call *call)
{
    buf_free(&call->storage);
    free(call->error);
    free(call);
}

/* Takes a call whose storage has its name. False, with the call freed, if it does not fit. */
static bool enter_call(struct call *call, struct value input, bool is_listed)
{
    struct run *run = call->run;
    list_init(&call->record.link);
    list_init(&call->stage_link);
    /* What we hold for a run counts against its memory too, or a thousand calls could fill ours. */
    if (!keep_input(call, input) ||
        (run->held_bytes += held_by(call)) > (size_t)run->request.caps.memory_mb * MIB) {
        free_call(call);
        return false;
    }
    if (is_listed)
        list_append(&run->result.calls, &call->record.link);
    return true;
}

static struct call *new_call(struct run *run, const struct function *function,
                             const struct frame *frame)
{
    struct call *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    const struct tool *tool = function->tool;
    *call = (struct call){
        .record = {.seq = ++run->last_seq,
                   .has_effects = function->gated || (tool->flags & TOOL_DURABLE),
                   .is_read_only = tool->flags & TOOL_READ_ONLY,
                   .target = function->namespace->provider->target,
                   .at_ms = run_elapsed(run)},
        .run = run,
        .function = *function,
        .reply_id = frame->id,
        .blocking = frame->flags & FRAME_IS_BLOCKING,
    };
    buf_append_text(&call->storage, function->namespace->provider->ident);
    buf_append_text(&call->storage, *tool->ident ? "." : "");
    buf_append_text(&call->storage, tool->ident);
    bool is_listed = function->gated || !(tool->flags & TOOL_FILE_OP);
    return enter_call(call, frame->value, is_listed) ? call : NULL;
}

bool broker_restore(struct run *run, const struct call_record *record,
                    const struct function *function, bool is_listed)
{
    struct call *call = malloc(sizeof *call);
    if (!call)
        return false;
    *call = (struct call){.record = *record, .run = run};
    call->record.error = call->error = record->error ? strdup(record->error) : NULL;
    buf_append_text(&call->storage, record->fn);
    if (!enter_call(call, record->input, is_listed))
        return false;
    if (function) {
        call->function = *function;
        call->record.has_effects |= function->gated || (function->tool->flags & TOOL_DURABLE);
        broker_move(call, STAGE_DEFERRED);
    }
    return true;
}

void call_refuse_input(struct call *call, struct span fault)
{
    AUTO_BUF struct buf message = {0};
    buf_printf(&message, "bad input for %s: %.*s", call->record.fn, SPAN_ARGS(fault));
    call_reject(call, &(struct call_error){"TypeError", buf_span(&message), "INVALID_INPUT"});
}

void broker_accept(struct run *run, const struct function *function, const struct frame *frame,
                   struct span fault)
{
    if (!count_call(run, function->tool))
        return;
    struct call *call = new_call(run, function, frame);
    if (!call) {
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    if (fault.size) {
        record_call(call);
        call_refuse_input(call, fault);
        return;
    }
    if (!retry_match(call)) {
        broker_move(call, STAGE_HELD);
        run_exceed(run, LIMIT_MEMORY);
        return;
    }
    /* The result says what was replayed, even of the file operations that it otherwise omits. */
    if (call->record.decision == DECISION_REPLAYED && !call_is_listed(call))
        list_append(&run->result.calls, &call->record.link);
    record_call(call);
    broker_route(call);
    LIST_EACH(link, &run->stages[STAGE_HELD]) {
        struct call *held = CONTAINER_OF(link, struct call, stage_link);
        if (run->phase != PHASE_ENDED && !retry_must_hold(held))
            broker_route(held);
    }
}

void broker_route(struct call *call)
{
    if (call->function.is_absent)
        call_fail(call, "UnknownFunction", "%s is not available since the run was resumed",
                  call->record.fn);
    else if (call->record.decision == DECISION_REPLAYED)
        retry_answer(call);
    else if (retry_must_hold(call))
        broker_move(call, STAGE_HELD);
    else if (call->function.gated && call->record.decision != DECISION_APPROVED)
        approvals_gate(call);
    else
        broker_release(call);
}

void broker_release(struct call *call)
{
    bool for_client = call->function.tool->flags & TOOL_CLIENT_SIDE;
    call->record.wait = for_client ? WAIT_CLIENT : WAIT_NONE;
    broker_move(call, for_client ? STAGE_DEFERRED : STAGE_QUEUED);
    if (for_client)
        record_step(call, ENTRY_WAIT);
    broker_dispatch(call->run);
}

static bool has_turn_to_give(const struct run *run)
{
    return broker_has(run, STAGE_QUEUED) &&
           (run->in_flight < (size_t)run->request.caps.max_concurrent_ops ||
            first_call(run, STAGE_QUEUED)->blocking);
}

/* A call that may have an effect is stored first: were we to die, it must not be sent twice. */
static void give_turn(struct call *call)
{
    broker_move(call, STAGE_STORING);
    call->has_turn = true;
    call->run->in_flight++;
    record_step(call, ENTRY_SEND);
    if (call->record.has_effects)
        call->ticket = keep_now(call->run);
}

static bool has_call_to_send(const struct run *run)
{
    return broker_has(run, STAGE_STORING) &&
           keep_has_reached(run, first_call(run, STAGE_STORING)->ticket);
}

static void send_call(struct call *call)
{
    struct provider *provider = call->function.namespace->provider;
    broker_move(call, STAGE_IN_FLIGHT);
    call->record.outcome = CALL_UNFINISHED;
    call->sent_at = clock_steady_ms();
    provider->ops->call(provider, call);
}

void broker_dispatch(struct run *run)
{
    /* A provider that answers at once comes back here; the outer loop then does the work. */
    if (run->dispatching)
        return;
    run->dispatching = true;
    while (run->phase != PHASE_ENDED) {
        if (has_call_to_send(run))
            send_call(first_call(run, STAGE_STORING));
        else if (has_turn_to_give(run))
            give_turn(first_call(run, STAGE_QUEUED));
        else
            break;
    }
    run->dispatching = false;
}

static void stop_clock(struct call *call)
{
    if (call->stage == STAGE_IN_FLIGHT)
        call->record.ms = clock_steady_ms() - call->sent_at;
}

/* Takes a call off the books. One that the result does not list is freed. */
static void close_call(struct call *call, enum call_outcome outcome)
{
    struct run *run = call->run;
    list_remove(&call->stage_link);
    run->in_flight -= call->has_turn;
    call->record.outcome = outcome;
    call->record.wait = WAIT_NONE;
    if (!call_is_listed(call)) {
        run->held_bytes -= held_by(call);
        free_call(call);
        return;
    }
    if (run->watch)
        run->context->monitor->on_call(run->watch, &call->record);
    if (run->request.observer->on_call)
        run->request.observer->on_call(run->request.owner, &call->record);
}

static void settle(struct call *call, enum call_outcome outcome)
{
    struct run *run = call->run;
    close_call(call, outcome);
    broker_dispatch(run);
    run_review(run);
}

void broker_abandon(struct run *run, enum call_stage stage)
{
    while (broker_has(run, stage)) {
        struct call *call = first_call(run, stage);
        struct provider *provider = call->function.namespace->provider;
        if (stage == STAGE_IN_FLIGHT && provider->ops->cancel)
            provider->ops->cancel(provider, call);
        if (stage == STAGE_STORING)
            record_step(call, ENTRY_RECALL);
        stop_clock(call);
        close_call(call, call->record.outcome);
    }
}

void broker_free(struct run *run)
{
    LIST_EACH(link, &run->stages[STAGE_DEFERRED]) {
        struct call *call = CONTAINER_OF(link, struct call, stage_link);
        if (!call_is_listed(call))
            free_call(call);
    }
    LIST_EACH(link, &run->result.calls)
        free_call(CONTAINER_OF(link, struct call, record.link));
}

static void tell_guest(struct call *call, unsigned entry_flags, struct value value)
{
    stop_clock(call);
    frames_send(call->run, &(struct frame){call->blocking ? FRAME_REPLY : FRAME_SETTLE,
                                           entry_flags & ENTRY_IS_ERROR ? FRAME_IS_ERROR : 0,
                                           call->reply_id, .value = value});
    /* Afterwards, so that the worker need not wait for a large result to be copied. */
    record_outcome(call, entry_flags, value);
}

void call_overflow(struct call *call)
{
    stop_clock(call);
    record_outcome(call, ENTRY_VALUE_LOST, (struct value){0});
    run_exceed(call->run, LIMIT_OUTPUT);
    settle(call, CALL_SUCCEEDED);
}

void call_resolve(struct call *call, struct value result)
{
    if (result.json.size + result.bytes.size > (size_t)call->run->request.caps.max_output_bytes) {
        call_overflow(call);
        return;
    }
    if (retry_accept_answer(call, result))
        tell_guest(call, 0, result);
    settle(call, CALL_SUCCEEDED);
}

void call_reject(struct call *call, const struct call_error *error)
{
    AUTO_BUF struct buf json = {0};
    unsigned flags = ENTRY_IS_ERROR | (error->is_in_doubt ? ENTRY_UNKNOWN : 0);
    bool fits = frames_encode_error(call->run, error, &json);
    struct value thrown = {fits ? buf_span(&json) : SPAN_NONE, error->content};
    if (retry_accept_answer(call, thrown))
        tell_guest(call, flags, thrown);
    call->record.is_in_doubt = error->is_in_doubt;
    call->record.error = call->error = span_dup(utf8_prefix(error->message, MAX_RECORDED_ERROR));
    settle(call, call->record.outcome == CALL_NOT_SENT ? CALL_NOT_SENT : CALL_FAILED);
}

void call_fail(struct call *call, const char *name, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    call_reject(call, &(struct call_error){name, span_of(message)});
}

/* A call passes the caps, then approval, then the queue, and only then reaches its provider. */
#include "run/state.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/scan.h"
#include "base/utf8.h"

#define MAX_RECORDED_ERROR 1024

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

/* Copies the call's name and input. The JSON loses its whitespace: a newline could end a message.
 */
static bool keep_input(struct call *call, struct value input)
{
    struct buf *storage = &call->storage;
    const char *function = call->function.tool->ident;
    buf_append_text(storage, call->function.namespace->provider->ident);
    buf_append_text(storage, *function ? "." : "");
    buf_append_bytes(storage, function, strlen(function) + 1);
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

static struct call *new_call(struct run *run, const struct function *function,
                             const struct frame *frame)
{
    struct call *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    *call = (struct call){
        .record = {.seq = ++run->last_seq,
                   .has_effects = function->gated || (function->tool->flags & TOOL_DURABLE),
                   .at_ms = run_elapsed(run)},
        .run = run,
        .function = *function,
        .reply_id = frame->id,
        .blocking = frame->flags & FRAME_IS_BLOCKING,
    };
    list_init(&call->record.link);
    list_init(&call->stage_link);
    /* What we hold for a run counts against its memory too, or a thousand calls could fill ours. */
    if (!keep_input(call, frame->value) ||
        (run->held_bytes += held_by(call)) > (size_t)run->request.caps.memory_mb * MIB) {
        free_call(call);
        return NULL;
    }
    if (function->gated || !(function->tool->flags & TOOL_FILE_OP))
        list_append(&run->result.calls, &call->record.link);
    return call;
}

void broker_accept(struct run *run, const struct function *function, const struct frame *frame)
{
    if (!count_call(run, function->tool))
        return;
    struct call *call = new_call(run, function, frame);
    if (!call)
        run_exceed(run, LIMIT_MEMORY);
    else if (function->gated)
        approvals_gate(call);
    else
        broker_release(call);
}

void broker_release(struct call *call)
{
    bool for_client = call->function.tool->flags & TOOL_CLIENT_SIDE;
    call->record.wait = for_client ? WAIT_CLIENT : WAIT_NONE;
    broker_move(call, for_client ? STAGE_DEFERRED : STAGE_QUEUED);
    broker_dispatch(call->run);
}

static bool may_dispatch(const struct run *run)
{
    return run->phase != PHASE_ENDED && broker_has(run, STAGE_QUEUED) &&
           (run->in_flight < (size_t)run->request.caps.max_concurrent_ops ||
            first_call(run, STAGE_QUEUED)->blocking);
}

void broker_dispatch(struct run *run)
{
    /* A provider that answers at once comes back here; the outer loop then does the work. */
    if (run->dispatching)
        return;
    run->dispatching = true;
    while (may_dispatch(run)) {
        struct call *call = first_call(run, STAGE_QUEUED);
        struct provider *provider = call->function.namespace->provider;
        broker_move(call, STAGE_IN_FLIGHT);
        run->in_flight++;
        call->record.outcome = CALL_UNFINISHED;
        call->sent_at = clock_steady_ms();
        provider->ops->call(provider, call);
    }
    run->dispatching = false;
}

/* Takes a call off the books. One that the result does not list is freed. */
static void close_call(struct call *call, enum call_outcome outcome)
{
    struct run *run = call->run;
    list_remove(&call->stage_link);
    if (call->record.outcome == CALL_UNFINISHED) {
        run->in_flight--;
        call->record.ms = clock_steady_ms() - call->sent_at;
    }
    call->record.outcome = outcome;
    call->record.wait = WAIT_NONE;
    if (list_empty(&call->record.link)) {
        run->held_bytes -= held_by(call);
        free_call(call);
    } else if (run->request.observer->on_call) {
        run->request.observer->on_call(run->request.owner, &call->record);
    }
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
        close_call(call, call->record.outcome);
    }
}

void broker_free(struct run *run)
{
    LIST_EACH(link, &run->result.calls)
        free_call(CONTAINER_OF(link, struct call, record.link));
}

static enum frame_kind answer_kind(const struct call *call)
{
    return call->blocking ? FRAME_REPLY : FRAME_SETTLE;
}

void call_overflow(struct call *call)
{
    run_exceed(call->run, LIMIT_OUTPUT);
    settle(call, CALL_SUCCEEDED);
}

void call_resolve(struct call *call, struct value result)
{
    if (result.json.size + result.bytes.size > (size_t)call->run->request.caps.max_output_bytes) {
        call_overflow(call);
        return;
    }
    frames_send(call->run,
                &(struct frame){answer_kind(call), .id = call->reply_id, .value = result});
    settle(call, CALL_SUCCEEDED);
}

void call_reject(struct call *call, const struct call_error *error)
{
    frames_send_error(call->run, answer_kind(call), call->reply_id, error);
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

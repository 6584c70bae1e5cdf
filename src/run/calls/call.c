#include "run/calls/call.h"

#include "base/clock.h"
#include "base/members.h"
#include "base/utf8.h"
#include "run/calls/retry.h"
#include "run/durability/persist.h"

#define MAX_FAILURE_BYTES 2048

/* The input follows the name in the storage. It is compacted: a newline could end a message. */
static bool copy_input(struct call *call)
{
    struct buf *storage = &call->storage;
    struct value *input = &call->record.input;
    buf_append_char(storage, '\0');
    size_t json_at = storage->size;
    scan_compact(input->json, storage);
    size_t bytes_at = storage->size;
    buf_append(storage, input->bytes);
    if (storage->failed)
        return false;
    call->record.fn = storage->data;
    input->json = (struct span){storage->data + json_at, bytes_at - json_at};
    input->bytes.data = input->bytes.data ? storage->data + bytes_at : NULL;
    return true;
}

struct call *call_new(struct call draft)
{
    struct call *call = malloc(sizeof *call);
    if (call && copy_input(&draft) &&
        run_reserve_memory(draft.run, sizeof *call + draft.storage.size)) {
        *call = draft;
        list_init(&call->record.link);
        list_init(&call->stage_link);
        return call;
    }
    buf_free(&draft.storage);
    free(call);
    return NULL;
}

void call_free(struct call *call)
{
    if (!call)
        return;
    budget_release(&call->run->budget, sizeof *call + call->storage.size);
    buf_free(&call->storage);
    free(call->error);
    free(call);
}

void call_cut_long_input(struct call *call)
{
    struct call_record *record = &call->record;
    if (record->input.json.size + record->input.bytes.size <= MAX_LISTED_INPUT)
        return;
    struct buf storage = {0};
    buf_append_bytes(&storage, record->fn, strlen(record->fn) + 1);
    size_t json_at = storage.size;
    if (record->input.json.size)
        call_input_cut(&storage, record->input.json);
    if (storage.failed) {
        buf_free(&storage);
        return;
    }
    budget_release(&call->run->budget, call->storage.size);
    budget_charge(&call->run->budget, storage.size);
    buf_free(&call->storage);
    call->storage = storage;
    record->fn = storage.data;
    record->input = (struct value){span_after(buf_span(&storage), json_at)};
    record->is_input_cut = true;
}

/* What a provider may ask */

const struct tool *call_tool(const struct call *call)
{
    return call->function.tool;
}

struct value call_input(const struct call *call)
{
    return call->record.input;
}

const struct run_request *call_request(const struct call *call)
{
    return &call->run->request;
}

const char *call_run_id(const struct call *call)
{
    return run_id(call->run);
}

uint32_t call_seq(const struct call *call)
{
    return call->record.seq;
}

double call_time_left(const struct call *call)
{
    return run_clock_time_left(&call->run->clock);
}

void call_set_data(struct call *call, void *data)
{
    call->provider_data = data;
}

void *call_data(const struct call *call)
{
    return call->provider_data;
}

void *call_run_state(struct call *call)
{
    return functions_provider_state(call->run->functions, call->function.namespace);
}

void call_report_progress(struct call *call, const struct call_progress *progress)
{
    const struct run_request *request = &call->run->request;
    if (request->observer->on_progress)
        request->observer->on_progress(request->owner, &call->record, progress);
}

/* A call's answer */

void call_note_duration(struct call *call)
{
    if (call->stage == STAGE_IN_FLIGHT)
        call->record.ms = clock_steady_ms() - call->sent_at;
}

static void record_outcome(const struct call *call, unsigned entry_flags, struct value value)
{
    journal_add_outcome(call->run, &call->record, entry_flags, call->earlier, value);
    if (call->record.has_effects)
        persist_soon(call->run->persistence);
}

static void settle_in_guest(struct call *call, unsigned entry_flags, struct value value)
{
    call_note_duration(call);
    if (!retry_accept_answer(call, value))
        return;
    execution_settle_call(call->run->execution, call->record.seq, entry_flags & ENTRY_IS_ERROR,
                          value);
    /* Afterwards, so that the worker need not wait for a large result to be copied. */
    record_outcome(call, entry_flags, value);
}

void call_overflow(struct call *call)
{
    call_note_duration(call);
    record_outcome(call, ENTRY_VALUE_LOST, (struct value){0});
    run_exceed(call->run, LIMIT_OUTPUT);
    call_close(call, CALL_SUCCEEDED);
}

void call_resolve(struct call *call, struct value result)
{
    if (result.json.size + result.bytes.size > (size_t)call->run->request.caps.max_output_bytes) {
        call_overflow(call);
        return;
    }
    settle_in_guest(call, 0, result);
    call_close(call, CALL_SUCCEEDED);
}

void call_reject(struct call *call, const struct call_error *error)
{
    AUTO_BUF struct buf json = {0};
    call_error_emit(&json, error);
    bool fits =
        !json.failed && json.size <= (size_t)call->run->request.caps.max_output_bytes + 4 * KIB;
    if (!fits)
        run_exceed(call->run, json.failed ? LIMIT_MEMORY : LIMIT_OUTPUT);
    settle_in_guest(call, ENTRY_IS_ERROR | (error->is_in_doubt ? ENTRY_UNKNOWN : 0),
                    (struct value){fits ? buf_span(&json) : SPAN_NONE, error->content});
    call->record.is_in_doubt = error->is_in_doubt;
    call->record.error = call->error = span_dup(utf8_prefix(error->message, MAX_RECORDED_ERROR));
    call_close(call, call->record.outcome == CALL_NOT_SENT ? CALL_NOT_SENT : CALL_FAILED);
}

void call_fail(struct call *call, const char *name, const char *format, ...)
{
    AUTO_BUF struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);
    call_reject(call,
                &(struct call_error){name, utf8_prefix(buf_span(&message), MAX_FAILURE_BYTES)});
}

void call_reject_json(struct call *call, struct span message, struct span details)
{
    AUTO_FREE char *name = NULL, *code = NULL, *path = NULL;
    AUTO_BUF struct buf text = {0};
    struct span data = SPAN_NONE;
    MEMBERS_PICK(details, MEMBER("name", &name), MEMBER("code", &code), MEMBER("path", &path),
                 MEMBER("data", &data, .keeps_null = true));
    if (!scan_string(message, &text))
        buf_append(&text, message.data ? message : SPAN("the host function failed"));
    call_reject(call, &(struct call_error){name, buf_span(&text), code, path, data});
}

void call_refuse_input(struct call *call, struct span fault)
{
    AUTO_BUF struct buf message = {0};
    buf_printf(&message, "bad input for %s: %.*s", call->record.fn, SPAN_ARGS(fault));
    call_reject(call, &(struct call_error){"TypeError", buf_span(&message), "INVALID_INPUT"});
}

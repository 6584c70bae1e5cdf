#include "run/result.h"

#include <stdio.h>

#include "base/cut.h"
#include "base/emit.h"
#include "base/members.h"

#define CUT_INPUT_CHARS 2000

const char *run_status_name(enum run_status status)
{
    static const char *const names[] = {"ok", "error", "limit", "aborted", "pending"};
    return names[status];
}

const char *run_limit_name(enum run_limit limit)
{
    static const char *const names[] = {NULL,  "timeout", "busy",   "memory",
                                        "ops", "input",   "output", "crash"};
    return names[limit];
}

const char *log_level_name(enum log_level level)
{
    static const char *const names[LOG_LEVEL_COUNT] = {"log", "info", "warn", "error", "debug"};
    return names[level];
}

const char *call_outcome_name(enum call_outcome outcome)
{
    static const char *const names[] = {"not_sent", "unfinished", "succeeded", "failed"};
    return names[outcome];
}

const char *call_decision_name(enum call_decision decision)
{
    static const char *const names[] = {NULL, "approved", "rejected", "deferred", "replayed"};
    return names[decision];
}

void run_error_set(struct run_error *error, const char *name, const char *message)
{
    run_error_free(error);
    buf_append_text(&error->name, name);
    buf_append_text(&error->message, message);
}

void run_error_read(struct run_error *error, struct span json)
{
    run_error_set(error, "Error", "");
    MEMBERS_PICK(json, MEMBER("name", &error->name), MEMBER("message", &error->message),
                 MEMBER("stack", &error->stack), MEMBER("line", &error->line),
                 MEMBER("column", &error->column));
}

void run_error_free(struct run_error *error)
{
    buf_free(&error->name);
    buf_free(&error->message);
    buf_free(&error->stack);
    *error = (struct run_error){0};
}

void call_id_format(char id[static CALL_ID_SIZE], const char *run_id, uint32_t seq)
{
    snprintf(id, CALL_ID_SIZE, "%.*s-%u", RUN_ID_SIZE - 1, run_id, seq);
}

static void emit_value_field(struct buf *out, const char *key, struct value value)
{
    emit_json_field(out, key, value.json.size ? value.json : SPAN("null"));
    emit_flag_field(out, "tagged", value.tagged);
}

void log_entry_emit(struct buf *out, const struct log_entry *entry)
{
    buf_append_char(out, '{');
    emit_text_field(out, "level", log_level_name(entry->level));
    emit_string_field(out, "text", entry->text);
    emit_json_field(out, "args", entry->arguments);
    emit_decimal_field(out, "at", entry->at_ms);
    buf_append_char(out, '}');
}

void call_input_cut(struct buf *out, struct span json)
{
    cut_json(out, json, CUT_INPUT_CHARS);
}

static void emit_input(struct buf *out, const struct call_record *call)
{
    bool is_long = call->input.json.size > MAX_LISTED_INPUT && call->wait == WAIT_NONE;
    if (is_long) {
        emit_key(out, "input");
        call_input_cut(out, call->input.json);
    } else {
        emit_value_field(out, "input", call->input);
    }
    emit_flag_field(out, "inputCut", is_long || call->is_input_cut);
}

void call_record_emit(struct buf *out, const struct call_record *call)
{
    buf_append_char(out, '{');
    emit_integer_field(out, "seq", call->seq);
    emit_text_field(out, "fn", call->fn);
    emit_input(out, call);
    emit_boolean_field(out, "ok", call->outcome == CALL_SUCCEEDED);
    emit_decimal_field(out, "at", call->at_ms);
    emit_decimal_field(out, "ms", call->ms);
    emit_text_field(out, "decision", call_decision_name(call->decision));
    emit_text_field(out, "error", call->error);
    emit_flag_field(out, "unfinished", call->outcome == CALL_UNFINISHED);
    buf_append_char(out, '}');
}

void call_record_emit_pending(struct buf *out, const char *run_id, const struct call_record *call)
{
    char id[CALL_ID_SIZE];
    call_id_format(id, run_id, call->seq);
    buf_append_char(out, '{');
    emit_text_field(out, "callId", id);
    emit_integer_field(out, "seq", call->seq);
    emit_text_field(out, "fn", call->fn);
    /* A client that makes the call must be able to tell no argument from null. */
    if (call->wait != WAIT_CLIENT || call->input.json.size)
        emit_value_field(out, "input", call->input);
    emit_text_field(out, "kind", call->wait == WAIT_CLIENT ? "call" : "approval");
    if (call->wait == WAIT_APPROVAL) {
        emit_text_field(out, "target", call->target && *call->target ? call->target : NULL);
        emit_flag_field(out, "required", call->is_required);
    }
    buf_append_char(out, '}');
}

void run_error_emit(struct buf *out, const struct run_error *error)
{
    buf_append_char(out, '{');
    emit_string_field(out, "name", buf_span(&error->name));
    emit_string_field(out, "message", buf_span(&error->message));
    if (error->line)
        emit_integer_field(out, "line", error->line);
    if (error->column)
        emit_integer_field(out, "column", error->column);
    if (error->stack.size)
        emit_string_field(out, "stack", buf_span(&error->stack));
    buf_append_char(out, '}');
}

static void emit_pending(struct buf *out, const struct run_result *result)
{
    emit_json_field(out, "pending", SPAN("["));
    LIST_EACH(link, &result->calls) {
        const struct call_record *call = CONTAINER_OF(link, struct call_record, link);
        if (call->wait == WAIT_NONE)
            continue;
        emit_item(out);
        call_record_emit_pending(out, result->id, call);
    }
    buf_append_char(out, ']');
}

static void emit_history(struct buf *out, const struct run_result *result,
                         struct result_omissions omitted)
{
    size_t logs = 0, calls = 0;
    emit_json_field(out, "logs", SPAN("["));
    LIST_EACH(link, &result->logs) {
        if (logs++ < omitted.logs)
            continue;
        emit_item(out);
        log_entry_emit(out, CONTAINER_OF(link, struct log_entry, link));
    }
    buf_append_char(out, ']');
    emit_json_field(out, "calls", SPAN("["));
    LIST_EACH(link, &result->calls) {
        if (calls++ < omitted.calls)
            continue;
        emit_item(out);
        call_record_emit(out, CONTAINER_OF(link, struct call_record, link));
    }
    buf_append_char(out, ']');
}

void run_stats_emit(struct buf *out, const struct run_stats *stats)
{
    buf_append_char(out, '{');
    emit_decimal_field(out, "ms", stats->ms);
    emit_decimal_field(out, "cpuMs", stats->cpu_ms);
    emit_integer_field(out, "memoryBytes", (int64_t)stats->memory_bytes);
    emit_integer_field(out, "opsUsed", (int64_t)stats->ops_used);
    if (stats->file_ops_used)
        emit_integer_field(out, "fileOpsUsed", (int64_t)stats->file_ops_used);
    emit_integer_field(out, "logsDropped", (int64_t)stats->logs_dropped);
    buf_append_char(out, '}');
}

void run_result_emit_fields(struct buf *out, const struct run_result *result,
                            struct result_omissions omitted)
{
    if (result->status == RUN_OK) {
        if (!omitted.value)
            emit_value_field(out, "value", result->value);
    } else if (result->status == RUN_PENDING) {
        emit_pending(out, result);
    } else {
        emit_key(out, "error");
        run_error_emit(out, &result->error);
    }
    emit_text_field(out, "limit", run_limit_name(result->limit));
    emit_json_field(out, "dropped", scan_member(result->leftovers, "dropped"));
    emit_json_field(out, "unread", scan_member(result->leftovers, "unread"));
    emit_history(out, result, omitted);
    emit_key(out, "stats");
    run_stats_emit(out, &result->stats);
}

void run_result_emit_open(struct buf *out, const struct run_result *result,
                          struct result_omissions omitted)
{
    buf_append_char(out, '{');
    emit_text_field(out, "runId", result->id);
    emit_text_field(out, "status", run_status_name(result->status));
    run_result_emit_fields(out, result, omitted);
}

void run_result_emit(struct buf *out, const struct run_result *result)
{
    run_result_emit_open(out, result, (struct result_omissions){0});
    buf_append_char(out, '}');
}

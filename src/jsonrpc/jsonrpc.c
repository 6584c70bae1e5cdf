#include "jsonrpc/jsonrpc.h"

#include "base/emit.h"
#include "base/members.h"

static bool is_id(struct span value)
{
    enum scan_kind kind = scan_kind(value);
    return kind == SCAN_STRING || kind == SCAN_NUMBER;
}

/* Fills in the spans, whatever they hold, and returns the "jsonrpc" member. */
static struct span collect_members(struct span json, struct jsonrpc_message *message)
{
    struct span version = SPAN_NONE;
    *message = (struct jsonrpc_message){0};
    MEMBERS_PICK(
        json, MEMBER("jsonrpc", &version, .keeps_null = true),
        MEMBER("id", &message->id, .keeps_null = true),
        MEMBER("method", &message->method, .keeps_null = true), MEMBER("params", &message->params),
        MEMBER("result", &message->result, .keeps_null = true), MEMBER("error", &message->error));
    return version;
}

static bool refuse(struct error *error, const char *why)
{
    return error_as(error, ERROR_INVALID, "not a JSON-RPC 2.0 message: %s", why);
}

static bool read_call(struct jsonrpc_message *message, struct error *error)
{
    if (scan_kind(message->method) != SCAN_STRING)
        return refuse(error, "\"method\" is not a string");
    enum scan_kind params = scan_kind(message->params);
    if (params != SCAN_ABSENT && params != SCAN_OBJECT && params != SCAN_ARRAY)
        return refuse(error, "\"params\" is neither an object nor an array");
    message->kind = message->id.data ? JSONRPC_REQUEST : JSONRPC_NOTIFICATION;
    return true;
}

/* Some libraries write both members, with null in the one that does not apply. */
static bool read_reply(struct jsonrpc_message *message, struct error *error)
{
    if (message->error.data) {
        message->kind = JSONRPC_ERROR;
        message->result = SPAN_NONE;
        return true;
    }
    message->kind = JSONRPC_RESULT;
    return message->result.data || refuse(error, "it has no \"method\", \"result\" or \"error\"");
}

bool jsonrpc_read(struct span json, struct jsonrpc_message *message, struct error *error)
{
    struct span version = collect_members(json, message);
    bool bad_id = message->id.data && !is_id(message->id);
    if (bad_id)
        message->id = SPAN_NONE;
    if (scan_kind(json) != SCAN_OBJECT)
        return refuse(error, "it is not an object");
    if (!scan_is(version, "2.0"))
        return refuse(error, "\"jsonrpc\" is not \"2.0\"");
    if (!message->method.data)
        return read_reply(message, error);
    if (bad_id)
        return refuse(error, "\"id\" is neither a string nor a number");
    return read_call(message, error);
}

int jsonrpc_parse(struct span text, unsigned rules, struct jsonrpc_message *message,
                  struct error *error)
{
    if (!scan_validate(text, rules, error)) {
        *message = jsonrpc_salvage(text);
        return JSONRPC_PARSE_ERROR;
    }
    return jsonrpc_read(text, message, error) ? 0 : JSONRPC_INVALID_REQUEST;
}

struct jsonrpc_message jsonrpc_salvage(struct span text)
{
    struct jsonrpc_message found, message = {0};
    struct error ignored;
    collect_members(text, &found);
    /* An id that reaches the end of the text may have lost digits. */
    if (is_id(found.id) && found.id.data + found.id.size < text.data + text.size &&
        scan_validate(found.id, 0, &ignored))
        message.id = found.id;
    message.method = found.method;
    return message;
}

int64_t jsonrpc_error_code(struct span error)
{
    int64_t code = 0;
    scan_integer(scan_member(error, "code"), &code);
    return code;
}

static void begin(struct buf *out)
{
    buf_append(out, SPAN("{\"jsonrpc\":\"2.0\""));
}

void jsonrpc_begin_request(struct buf *out, int64_t id, const char *method)
{
    begin(out);
    emit_integer_field(out, "id", id);
    emit_text_field(out, "method", method);
    emit_key(out, "params");
}

void jsonrpc_begin_notification(struct buf *out, const char *method)
{
    begin(out);
    emit_text_field(out, "method", method);
    emit_key(out, "params");
}

static void begin_reply(struct buf *out, struct span id, const char *key)
{
    begin(out);
    emit_json_field(out, "id", id.size ? id : SPAN("null"));
    emit_key(out, key);
}

void jsonrpc_begin_result(struct buf *out, struct span id)
{
    begin_reply(out, id, "result");
}

void jsonrpc_end(struct buf *out)
{
    buf_append_char(out, '}');
}

void jsonrpc_write_notification(struct buf *out, const char *method, const struct buf *members)
{
    jsonrpc_begin_notification(out, method);
    buf_printf(out, "{%s}", buf_text(members));
    jsonrpc_end(out);
    out->failed |= members->failed;
}

void jsonrpc_write_error(struct buf *out, struct span id, int code, const char *message,
                         struct span data)
{
    begin_reply(out, id, "error");
    buf_append_char(out, '{');
    emit_integer_field(out, "code", code);
    emit_text_field(out, "message", message);
    emit_json_field(out, "data", data);
    buf_append_char(out, '}');
    jsonrpc_end(out);
}

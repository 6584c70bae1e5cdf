#include "providers/openapi/response.h"

#include <unistr.h>

#include "base/base64.h"
#include "base/emit.h"
#include "base/utf8.h"

#define MAX_QUOTED_BODY 1000

enum body_form {
    BODY_JSON,
    BODY_TEXT,
    BODY_BYTES,
    BODY_MALFORMED, /* it claims to be JSON, and is given as text */
};

struct body {
    enum body_form form;
    struct buf content; /* redacted; and compact, if it is JSON */
};

static enum body_form form_of(enum media_kind kind, struct span bytes)
{
    size_t offset;
    if (kind == MEDIA_JSON)
        return scan_find_fault(utf8_without_bom(bytes), 0, &offset) ? BODY_MALFORMED : BODY_JSON;
    bool is_text = kind == MEDIA_TEXT || kind == MEDIA_FORM || kind == MEDIA_NONE;
    return is_text && !u8_check((const uint8_t *)bytes.data, bytes.size) ? BODY_TEXT : BODY_BYTES;
}

/* A response without a Content-Type has the type that the document gives. */
static void read_body(struct body *body, const struct operation *operation,
                      const struct exchange_outcome *outcome, const struct redactor *credentials)
{
    enum media_kind kind = outcome->content_type.size ? media_kind_of(outcome->content_type)
                                                      : operation->response_kind;
    bool may_be_empty = operation->response_kind > MEDIA_JSON &&
                        operation->response_kind < MEDIA_NONE && kind != MEDIA_JSON &&
                        outcome->status != 204 && strcmp(operation->method, "HEAD") != 0;
    if (!outcome->body.size && !may_be_empty) {
        buf_append_text(&body->content, "null");
        return;
    }
    body->form = form_of(kind, outcome->body);
    if (body->form != BODY_JSON) {
        redact_text(credentials, outcome->body, &body->content);
        return;
    }
    AUTO_BUF struct buf compact = {0}, redacted = {0};
    scan_compact(utf8_without_bom(outcome->body), &compact);
    buf_append(&body->content, redact_json(credentials, buf_span(&compact), &redacted));
    body->content.failed |= compact.failed || redacted.failed;
}

static void emit_body(struct buf *json, const struct body *body)
{
    if (body->form == BODY_JSON) {
        buf_append(json, buf_span(&body->content));
    } else if (body->form == BODY_BYTES) {
        buf_append_text(json, "{\"$\":\"Uint8Array\",\"v\":\"");
        base64_append(json, buf_span(&body->content));
        buf_append_text(json, "\"}");
    } else {
        emit_string(json, buf_span(&body->content));
    }
    json->failed |= body->content.failed;
}

static bool writes(const struct call *call)
{
    return call_tool(call)->flags & TOOL_DURABLE;
}

static void reject_failure(struct call *call, const char *problem, bool was_sent,
                           const struct redactor *credentials)
{
    AUTO_BUF struct buf message = {0};
    redact_text(credentials, span_of(problem), &message);
    call_reject(call,
                &(struct call_error){was_sent ? "ServerError" : "ServerUnavailable",
                                     buf_span(&message), .is_in_doubt = was_sent && writes(call)});
}

/* Only a 4xx says that a write had no effect. */
static void reject_status(struct call *call, const struct exchange_outcome *outcome,
                          const struct body *body, struct span json,
                          const struct redactor *credentials)
{
    AUTO_BUF struct buf message = {0};
    buf_printf(&message, "HTTP %d%s", outcome->status, outcome->reason.size ? " " : "");
    redact_text(credentials, outcome->reason, &message);
    if (body->form == BODY_MALFORMED && outcome->status / 100 == 2)
        buf_append_text(&message, ", but the body is not valid JSON");
    bool shows_body = outcome->body.size && body->form != BODY_BYTES;
    struct span start = utf8_prefix(buf_span(&body->content), MAX_QUOTED_BODY);
    if (shows_body)
        buf_printf(&message, ": %.*s%s", SPAN_ARGS(start),
                   start.size < body->content.size ? "…" : "");
    struct call_error error = {
        .name = outcome->status / 100 == 2 ? "ServerError" : "ToolError",
        .message = buf_span(&message),
        .status = outcome->status,
        .data = shows_body ? json : SPAN_NONE,
        .is_in_doubt = writes(call) && (outcome->status / 100 != 4 || outcome->was_redirected),
    };
    call_reject(call, &error);
}

void response_settle(struct call *call, const struct operation *operation,
                     const struct exchange_outcome *outcome, const struct redactor *credentials)
{
    if (outcome->is_too_large) {
        call_overflow(call);
        return;
    }
    if (outcome->problem) {
        reject_failure(call, outcome->problem, outcome->was_sent, credentials);
        return;
    }
    struct body body = {BODY_JSON};
    AUTO_BUF struct buf json = {0};
    read_body(&body, operation, outcome, credentials);
    emit_body(&json, &body);
    if (json.failed)
        reject_failure(call, "out of memory", true, credentials);
    else if (outcome->status / 100 != 2 || body.form == BODY_MALFORMED)
        reject_status(call, outcome, &body, buf_span(&json), credentials);
    else
        call_resolve(call, (struct value){buf_span(&json), .tagged = body.form == BODY_BYTES});
    buf_free(&body.content);
}

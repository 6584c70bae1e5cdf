/* The client's requests, and all that a server sends: replies, its own messages, and noise. */
#include "base/emit.h"
#include "base/scan.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "mcp/client_internal.h"
#include "mcp/param_headers.h"

enum {
    VALID_REPLY_MS = 1000, /* for a valid reply to follow a malformed one */
};

struct mcp_pending {
    struct list link;
    struct mcp_client *client;
    int64_t id;
    const struct mcp_reply_handler *handler;
    void *owner;
    struct timer *timer; /* NULL until it needs one */
    struct buf problem;  /* what is wrong with a malformed message that had its id; or empty */
};

bool mcp_client_is_modern(const struct mcp_client *client)
{
    return mcp_is_modern(client->revision);
}

bool mcp_client_needs_headers(const struct mcp_client *client)
{
    return mcp_client_is_modern(client) && client->transport->remote;
}

void mcp_client_allow_size(struct mcp_client *client, size_t bytes)
{
    if (bytes > client->transport->max_message)
        client->transport->max_message = bytes;
}

/* Sends a notification or a reply. Nobody waits for it, so a failure is not reported. */
static void send_one_way(struct mcp_client *client, const char *method, const struct buf *text)
{
    struct error ignored;
    struct mcp_outgoing message = {buf_span(text), .method = method, .revision = client->revision};
    if (!text->failed)
        client->transport->ops->send(client->transport, &message, &ignored);
}

void mcp_client_notify(struct mcp_client *client, const char *method, const struct buf *members)
{
    AUTO_BUF struct buf text = {0};
    jsonrpc_write_notification(&text, method, members ? members : &(struct buf){0});
    send_one_way(client, method, &text);
}

void mcp_client_reply(struct mcp_client *client, struct span id, struct span result,
                      struct span error)
{
    AUTO_BUF struct buf text = {0};
    buf_append(&text, SPAN("{\"jsonrpc\":\"2.0\""));
    emit_json_field(&text, "id", id);
    emit_key(&text, result.data ? "result" : "error");
    scan_compact(result.data ? result : error, &text);
    buf_append_char(&text, '}');
    send_one_way(client, NULL, &text);
}

void mcp_client_declare(const struct mcp_client *client, bool is_modern, struct buf *out,
                        const char *key)
{
    emit_json_field(out, key, SPAN("{"));
    client->observer->declare(client->owner, is_modern, out);
    buf_append_char(out, '}');
}

/* NULL if no such request is open. */
static struct mcp_pending *find_pending(struct mcp_client *client, int64_t id)
{
    LIST_EACH(link, &client->pending) {
        struct mcp_pending *pending = CONTAINER_OF(link, struct mcp_pending, link);
        if (pending->id == id)
            return pending;
    }
    return NULL;
}

static void note_malformed(struct mcp_pending *pending, const char *problem);

/*
 * Whether an unreadable reply may have been for this request. A subscription, which has neither a
 * deadline nor progress, expects no reply.
 */
static bool may_have_lost_reply(const struct mcp_pending *pending)
{
    return pending->id <= pending->client->last_suspect_id && !pending->problem.size &&
           (pending->timer || pending->handler->on_progress);
}

/* Once there are no more suspects than lost replies, it is certain whose those were. */
static void assign_lost_replies(struct mcp_client *client)
{
    size_t suspects = 0;
    LIST_EACH(link, &client->pending)
        suspects += may_have_lost_reply(CONTAINER_OF(link, struct mcp_pending, link));
    if (suspects > client->lost_replies)
        return;
    LIST_EACH(link, &client->pending) {
        struct mcp_pending *pending = CONTAINER_OF(link, struct mcp_pending, link);
        if (may_have_lost_reply(pending))
            note_malformed(pending, "it is invalid JSON, with no id that can be read");
    }
    client->lost_replies = 0;
}

/* A reply had an unreadable id. Its request is known once the others have been answered. */
static void note_lost_reply(struct mcp_client *client)
{
    client->lost_replies++;
    client->last_suspect_id = client->last_id;
    assign_lost_replies(client);
}

static void free_pending(struct mcp_pending *pending, bool answered)
{
    struct mcp_client *client = pending->client;
    struct mcp_transport *transport = client->transport;
    /* A cancelled request may be the one whose reply was lost. */
    if (client->lost_replies && !answered && may_have_lost_reply(pending))
        client->lost_replies--;
    if (transport->remote)
        transport->ops->forget(transport, pending->id, answered);
    list_remove(&pending->link);
    timer_free(pending->timer);
    buf_free(&pending->problem);
    free(pending);
    if (client->lost_replies)
        assign_lost_replies(client);
}

static void resolve(struct mcp_pending *pending, struct span result)
{
    struct mcp_pending ended = *pending;
    if (ended.client->ready)
        ended.client->renewals = 0;
    free_pending(pending, true);
    if (ended.handler->on_result)
        ended.handler->on_result(ended.owner, result);
}

void mcp_report_failure(const struct mcp_client *client, struct mcp_failure failure,
                        void (*report)(void *owner, const struct mcp_failure *failure), void *owner)
{
    AUTO_BUF struct buf summary = {0}, detail = {0}, error = {0};
    if (!redactor_is_empty(client->credentials)) {
        redact_text(client->credentials, span_of(failure.summary), &summary);
        redact_text(client->credentials, failure.detail, &detail);
        failure.summary = buf_text(&summary);
        failure.detail = buf_span(&detail);
        failure.error = redact_json(client->credentials, failure.error, &error);
    }
    report(owner, &failure);
}

static void fail(struct mcp_pending *pending, const struct mcp_failure *failure)
{
    struct mcp_pending ended = *pending;
    if (failure->fault == MCP_SILENT)
        mcp_pending_cancel(pending);
    else
        free_pending(pending, failure->fault == MCP_REFUSED);
    if (ended.handler->on_failure)
        mcp_report_failure(ended.client, *failure, ended.handler->on_failure, ended.owner);
}

void mcp_pending_cancel(struct mcp_pending *pending)
{
    if (!pending)
        return;
    /* Over modern HTTP, closing the request cancels it, and no notification is needed. */
    struct mcp_client *client = pending->client;
    if (client->ready && !mcp_client_needs_headers(client)) {
        AUTO_BUF struct buf members = {0};
        emit_integer_field(&members, "requestId", pending->id);
        mcp_client_notify(client, "notifications/cancelled", &members);
    }
    free_pending(pending, false);
}

static void on_overdue(void *owner)
{
    struct mcp_pending *pending = owner;
    struct mcp_failure failure = {MCP_SILENT, "it did not answer in time"};
    AUTO_FREE char *problem = pending->problem.size ? buf_take(&pending->problem) : NULL;
    if (problem)
        failure = (struct mcp_failure){MCP_MALFORMED, problem};
    fail(pending, &failure);
}

static bool set_deadline(struct mcp_pending *pending, double delay_ms)
{
    if (!pending->timer)
        pending->timer = timer_new(pending->client->loop, on_overdue, pending);
    if (pending->timer)
        timer_start(pending->timer, delay_ms);
    return pending->timer != NULL;
}

/* Fails the request shortly, unless the message was only noise and a valid reply follows. */
static void note_malformed(struct mcp_pending *pending, const char *problem)
{
    if (pending->problem.size)
        return;
    buf_printf(&pending->problem, "its reply is malformed: %s", problem);
    set_deadline(pending, VALID_REPLY_MS);
}

static void write_request(struct buf *out, const struct mcp_pending *pending,
                          const struct mcp_query *query)
{
    enum mcp_revision revision = pending->client->revision;
    jsonrpc_begin_request(out, pending->id, query->method);
    buf_append_char(out, '{');
    buf_append(out, query->members);
    if (mcp_is_modern(revision) || pending->handler->on_progress) {
        emit_key(out, "_meta");
        buf_append_char(out, '{');
        if (pending->handler->on_progress)
            emit_integer_field(out, "progressToken", pending->id);
        if (mcp_is_modern(revision)) {
            emit_text_field(out, MCP_META_REVISION, mcp_revision_name(revision));
            mcp_client_declare(pending->client, true, out, MCP_META_CAPABILITIES);
            emit_json_field(out, MCP_META_CLIENT, MCP_IDENTITY);
        }
        buf_append_char(out, '}');
    }
    buf_append_char(out, '}');
    jsonrpc_end(out);
}

static bool send_request(struct mcp_pending *pending, const struct mcp_query *query,
                         struct error *error)
{
    const struct mcp_client *client = pending->client;
    AUTO_BUF struct buf text = {0};
    AUTO_TEXTS struct texts headers = {0};
    write_request(&text, pending, query);
    if (query->name && mcp_client_needs_headers(client))
        mcp_call_headers(&headers, query->name, query->schema, query->arguments);
    if (text.failed || headers.failed ||
        (query->timeout_ms > 0 && !set_deadline(pending, query->timeout_ms)))
        return error_no_memory(error);
    struct mcp_outgoing message = {buf_span(&text), pending->id, query->method, client->revision,
                                   &headers};
    return client->transport->ops->send(client->transport, &message, error);
}

struct mcp_pending *mcp_client_ask(struct mcp_client *client, const struct mcp_query *query,
                                   const struct mcp_reply_handler *handler, void *owner,
                                   struct error *error)
{
    struct mcp_pending *pending = malloc(sizeof *pending);
    if (!pending) {
        error_no_memory(error);
        return NULL;
    }
    *pending = (struct mcp_pending){
        .client = client, .id = ++client->last_id, .handler = handler, .owner = owner};
    list_append(&client->pending, &pending->link);
    if (send_request(pending, query, error))
        return pending;
    free_pending(pending, false);
    return NULL;
}

void mcp_client_close(struct mcp_client *client)
{
    if (!client)
        return;
    LIST_EACH(link, &client->pending)
        free_pending(CONTAINER_OF(link, struct mcp_pending, link), false);
    client->transport->ops->close(client->transport, client->was_ready);
    client->transport = NULL;
    /* Freed from the loop, since the caller may be inside one of the client's callbacks. */
    timer_start(client->timer, 0);
}

/* What the server sends */

/* Our ids are integers, but some servers turn them into strings. */
static struct mcp_pending *find_by_json(struct mcp_client *client, struct span json)
{
    int64_t id;
    if (scan_kind(json) == SCAN_STRING && json.size > 2)
        json = (struct span){json.data + 1, json.size - 2};
    return scan_integer(json, &id) ? find_pending(client, id) : NULL;
}

/* `http` is what the transport made of the response that brought the reply. */
static void take_error(struct mcp_pending *pending, const struct jsonrpc_message *reply,
                       const struct mcp_failure *http)
{
    int status = http->status;
    struct error summary;
    AUTO_BUF struct buf detail = {0};
    error_set(&summary, "it answered with error %lld", (long long)jsonrpc_error_code(reply->error));
    if (!scan_string(scan_member(reply->error, "message"), &detail) &&
        !scan_string(reply->error, &detail))
        buf_append(&detail, reply->error);
    /*
     * A 5xx can come from a proxy, or from a handler that broke halfway, so its body does not show
     * that the request had no effect. The handshake has no effects, and learns from the error.
     */
    bool is_in_doubt = status >= 500 && pending->client->ready;
    if (is_in_doubt)
        error_set(&summary, "it answered with HTTP status %d", status);
    fail(pending,
         &(struct mcp_failure){is_in_doubt ? MCP_BAD_STATUS : MCP_REFUSED, summary.message,
                               buf_span(&detail), reply->error, status, http->retry_after_ms});
}

/* Returns `result` itself if it has no credential, else `out`; or an absent span without memory. */
static struct span redact_result(const struct mcp_client *client, struct span result,
                                 struct buf *out)
{
    AUTO_BUF struct buf storage = {0};
    struct span redacted = redact_json(client->credentials, result, &storage);
    if (redacted.data == result.data || !redacted.data)
        return redacted;
    struct scan_cursor originals = scan_enter(result), members = scan_enter(redacted);
    buf_append_char(out, '{');
    for (struct span key, original, value; scan_next_member(&originals, &key, &original) &&
                                           scan_next_member(&members, &key, &value);) {
        /* These go only back to the server, which needs them unchanged. */
        bool is_opaque = scan_is(key, "requestState") || scan_is(key, "nextCursor");
        emit_item(out);
        buf_append(out, key);
        buf_append_char(out, ':');
        buf_append(out, is_opaque ? original : value);
    }
    buf_append_char(out, '}');
    return out->failed ? SPAN_NONE : buf_span(out);
}

static void take_result(struct mcp_pending *pending, struct span result)
{
    static const struct mcp_failure no_object = {MCP_MALFORMED, "its result is not an object"},
                                    no_memory = {MCP_LOST, "there is no memory for its reply"};
    AUTO_BUF struct buf redacted = {0};
    if (scan_kind(result) != SCAN_OBJECT)
        fail(pending, &no_object);
    else if ((result = redact_result(pending->client, result, &redacted)).data)
        resolve(pending, result);
    else
        fail(pending, &no_memory);
}

static void take_reply(struct mcp_client *client, const struct jsonrpc_message *reply)
{
    struct mcp_pending *pending = find_by_json(client, reply->id);
    if (pending && reply->kind == JSONRPC_ERROR)
        take_error(pending, reply, &(struct mcp_failure){0});
    else if (pending)
        take_result(pending, reply->result);
}

static void take_request(struct mcp_client *client, const struct jsonrpc_message *request)
{
    if (scan_is(request->method, "ping"))
        mcp_client_reply(client, request->id, SPAN("{}"), SPAN_NONE);
    else if (!client->observer->on_request(client->owner, request))
        mcp_client_reply(client, request->id, SPAN_NONE,
                         SPAN("{\"code\":-32601,\"message\":\"Method not found\"}"));
}

/* A change may have been missed between the end of one subscription and the start of the next. */
static bool may_have_other_tools(const struct mcp_client *client, struct span method)
{
    return scan_is(method, "notifications/tools/list_changed") ||
           (client->ended_subscriptions &&
            scan_is(method, "notifications/subscriptions/acknowledged"));
}

static void take_notification(struct mcp_client *client, const struct jsonrpc_message *notice)
{
    if (scan_is(notice->method, "notifications/progress")) {
        const struct mcp_pending *pending =
            find_by_json(client, scan_member(notice->params, "progressToken"));
        if (pending && pending->handler->on_progress)
            pending->handler->on_progress(pending->owner, notice->params);
    } else if (client->ready && may_have_other_tools(client, notice->method)) {
        client->observer->on_tools_changed(client->owner);
    } else {
        client->observer->on_notification(client->owner, notice);
    }
}

static bool mentions(struct span text, struct span word)
{
    return memmem(text.data, text.size, word.data, word.size) != NULL;
}

/* The TypeScript SDK puts the id last, where damage to the result hides it. */
static bool is_broken_result(struct span text)
{
    struct error ignored;
    return scan_kind(text) == SCAN_OBJECT && !scan_validate(text, 0, &ignored) &&
           mentions(text, SPAN("\"result\"")) &&
           (mentions(text, SPAN("\"jsonrpc\"")) || mentions(text, SPAN("\"content\"")));
}

/* Takes a line that is not JSON-RPC. Most are a log that went to stdout, whose "id" is not ours. */
static void take_garbage(struct mcp_client *client, struct span text, const char *problem)
{
    struct jsonrpc_message found = jsonrpc_salvage(text);
    struct mcp_pending *pending = found.method.data ? NULL : find_by_json(client, found.id);
    if (pending && (mentions(text, SPAN("\"jsonrpc\"")) || scan_member(text, "result").data))
        note_malformed(pending, problem);
    else if (!found.method.data && !found.id.data && !client->transport->remote &&
             is_broken_result(text))
        note_lost_reply(client);
}

static void take_message(struct mcp_client *client, struct span json)
{
    struct jsonrpc_message message;
    struct error error;
    if (!jsonrpc_read(json, &message, &error)) {
        take_garbage(client, json, error.message);
        return;
    }
    AUTO_BUF struct buf redacted = {0};
    if (message.params.data)
        message.params = redact_json(client->credentials, message.params, &redacted);
    if (message.kind == JSONRPC_REQUEST)
        take_request(client, &message);
    else if (message.kind == JSONRPC_NOTIFICATION)
        take_notification(client, &message);
    else
        take_reply(client, &message);
}

void mcp_client_on_message(void *owner, struct span text)
{
    struct mcp_client *client = owner;
    struct error error;
    text = utf8_without_bom(text);
    if (!scan_validate(text, 0, &error)) {
        take_garbage(client, text, error.message);
        return;
    }
    if (scan_kind(text) != SCAN_ARRAY) {
        take_message(client, text);
        return;
    }
    struct span item;
    struct scan_cursor batch = scan_enter(text);
    while (client->transport && scan_next_item(&batch, &item))
        take_message(client, item);
}

void mcp_client_on_failure(void *owner, int64_t id, const struct mcp_failure *failure)
{
    struct mcp_pending *pending = find_pending(owner, id);
    if (!pending)
        return;
    /* Over HTTP it is known which request an error is for, even if the error names none. */
    struct jsonrpc_message body;
    struct error ignored;
    if ((failure->fault == MCP_BAD_STATUS || failure->fault == MCP_MALFORMED) &&
        jsonrpc_parse(failure->detail, 0, &body, &ignored) == 0 && body.kind == JSONRPC_ERROR)
        take_error(pending, &body, failure);
    else
        fail(pending, failure);
}

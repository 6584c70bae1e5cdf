/* What a server sends: replies, its own requests, notifications, and noise. */
#include "base/emit.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "mcp/client_internal.h"

/* Our ids are integers, but some servers turn them into strings. */
static struct mcp_pending *find_by_json(struct mcp_client *client, struct span json)
{
    int64_t id;
    if (scan_kind(json) == SCAN_STRING && json.size > 2)
        json = (struct span){json.data + 1, json.size - 2};
    return scan_integer(json, &id) ? mcp_pending_find(client, id) : NULL;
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
    mcp_pending_fail(pending, &(struct mcp_failure){is_in_doubt ? MCP_BAD_STATUS : MCP_REFUSED,
                                                    summary.message, buf_span(&detail),
                                                    reply->error, status, http->retry_after_ms});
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
        mcp_pending_fail(pending, &no_object);
    else if ((result = redact_result(pending->client, result, &redacted)).data)
        mcp_pending_resolve(pending, result);
    else
        mcp_pending_fail(pending, &no_memory);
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
        mcp_pending_note_malformed(pending, problem);
    else if (!found.method.data && !found.id.data && !client->transport->remote &&
             is_broken_result(text))
        mcp_client_lose_reply(client);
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
    struct mcp_pending *pending = mcp_pending_find(owner, id);
    if (!pending)
        return;
    /* Over HTTP it is known which request an error is for, even if the error names none. */
    struct jsonrpc_message body;
    struct error ignored;
    if ((failure->fault == MCP_BAD_STATUS || failure->fault == MCP_MALFORMED) &&
        jsonrpc_parse(failure->detail, 0, &body, &ignored) == 0 && body.kind == JSONRPC_ERROR)
        take_error(pending, &body, failure);
    else
        mcp_pending_fail(pending, failure);
}

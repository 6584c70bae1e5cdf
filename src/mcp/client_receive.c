/* What a server sends: replies, its own requests, notifications, and noise. */
#include "base/scan.h"
#include "base/utf8.h"
#include "jsonrpc/jsonrpc.h"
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
static void refuse(struct mcp_pending *pending, const struct jsonrpc_message *reply,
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

static void take_reply(struct mcp_client *client, const struct jsonrpc_message *reply)
{
    static const struct mcp_failure shapeless = {MCP_MALFORMED, "its result is not an object"};
    struct mcp_pending *pending = find_by_json(client, reply->id);
    if (pending && reply->kind == JSONRPC_ERROR)
        refuse(pending, reply, &(struct mcp_failure){0});
    else if (pending && scan_kind(reply->result) == SCAN_OBJECT)
        mcp_pending_resolve(pending, reply->result);
    else if (pending)
        mcp_pending_fail(pending, &shapeless);
}

static void take_request(struct mcp_client *client, struct jsonrpc_message request)
{
    const struct mcp_client_observer *observer = client->observer;
    AUTO_BUF struct buf redacted = {0};
    request.params = redact_json(client->credentials, request.params, &redacted);
    if (scan_is(request.method, "ping"))
        mcp_client_reply(client, request.id, SPAN("{}"), SPAN_NONE);
    else if (!observer->on_request || !observer->on_request(client->owner, &request))
        mcp_client_reply(client, request.id, SPAN_NONE,
                         SPAN("{\"code\":-32601,\"message\":\"Method not found\"}"));
}

static void take_notification(struct mcp_client *client, const struct jsonrpc_message *notice)
{
    if (scan_is(notice->method, "notifications/progress")) {
        const struct mcp_pending *pending =
            find_by_json(client, scan_member(notice->params, "progressToken"));
        AUTO_BUF struct buf redacted = {0};
        if (pending && pending->handler->on_progress)
            pending->handler->on_progress(
                pending->owner, redact_json(client->credentials, notice->params, &redacted));
    } else if (client->ready && scan_is(notice->method, "notifications/tools/list_changed")) {
        client->observer->on_tools_changed(client->owner);
    } else if (client->ready &&
               scan_is(notice->method, "notifications/subscriptions/acknowledged")) {
        mcp_client_on_subscribed(client);
    } else if (client->observer->on_notification) {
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
        mcp_pending_suspect(pending, problem);
    else if (!found.method.data && !found.id.data && !client->transport->remote &&
             is_broken_result(text))
        mcp_client_lose_reply(client);
}

static void take_message(struct mcp_client *client, struct span json)
{
    struct jsonrpc_message message;
    struct error error;
    if (!jsonrpc_read(json, &message, &error))
        take_garbage(client, json, error.message);
    else if (message.kind == JSONRPC_REQUEST)
        take_request(client, message);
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
        refuse(pending, &body, failure);
    else
        mcp_pending_fail(pending, failure);
}

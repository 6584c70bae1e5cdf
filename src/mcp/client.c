/* What the client sends, and the life of each request until its reply. */
#include "base/emit.h"
#include "base/scan.h"
#include "base/timer.h"
#include "mcp/client_internal.h"
#include "mcp/param_headers.h"

enum {
    VALID_REPLY_MS = 1000, /* for a valid reply to follow a malformed one */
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

struct mcp_pending *mcp_pending_find(struct mcp_client *client, int64_t id)
{
    LIST_EACH(link, &client->pending) {
        struct mcp_pending *pending = CONTAINER_OF(link, struct mcp_pending, link);
        if (pending->id == id)
            return pending;
    }
    return NULL;
}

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
            mcp_pending_note_malformed(pending, "it is invalid JSON, with no id that can be read");
    }
    client->lost_replies = 0;
}

void mcp_client_lose_reply(struct mcp_client *client)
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

void mcp_pending_resolve(struct mcp_pending *pending, struct span result)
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

void mcp_pending_fail(struct mcp_pending *pending, const struct mcp_failure *failure)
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
    mcp_pending_fail(pending, &failure);
}

static bool set_deadline(struct mcp_pending *pending, double delay_ms)
{
    if (!pending->timer)
        pending->timer = timer_new(pending->client->loop, on_overdue, pending);
    if (pending->timer)
        timer_start(pending->timer, delay_ms);
    return pending->timer != NULL;
}

void mcp_pending_note_malformed(struct mcp_pending *pending, const char *problem)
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

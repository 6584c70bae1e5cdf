#include <math.h>
#include <strings.h>

#include "base/scan.h"
#include "base/timer.h"
#include "mcp/http_internal.h"

enum {
    MAX_ERROR_BODY = 64 * 1024,
    MAX_SESSION_ID = 8 * 1024,
    MAX_RESUMPTIONS = 3, /* in a row, that bring no event */
    DEFAULT_RETRY_MS = 1000,
    MAX_RETRY_MS = 60000,
};

static const char needs_token[] =
    "it wants a valid token (HTTP 401). Give it one in its config entry, as \"headers\": "
    "{\"Authorization\": \"Bearer ${TOKEN}\"}; to sign in by OAuth, run it through mcp-remote";

static bool succeeded(const struct exchange *exchange)
{
    return exchange->status >= 200 && exchange->status < 300;
}

void mcp_exchange_fail(struct exchange *exchange, const struct mcp_failure *failure)
{
    struct remote *remote = exchange->remote;
    struct mcp_transport *transport = &remote->transport;
    mcp_exchange_retire(exchange);
    if (!transport->events)
        return;
    if (exchange->purpose == FOR_REQUEST) {
        transport->events->on_failure(transport->owner, exchange->id, failure);
    } else if (exchange->purpose == FOR_STREAM && remote->two_endpoints) {
        transport->events->on_closed(transport->owner, failure);
    } else if (exchange->completes_handshake && exchange->generation == remote->generation) {
        /*
         * The handshake goes on even if the server refused the notification: the next request will
         * say why.
         */
        mcp_remote_listen(remote, exchange->revision);
        transport->events->on_initialized(transport->owner);
    }
}

static void fail_with(struct exchange *exchange, enum mcp_fault fault, const char *summary)
{
    mcp_exchange_fail(exchange, &(struct mcp_failure){fault, summary, buf_span(&exchange->body),
                                                      .status = exchange->status});
}

/*
 * Sends later requests to `location`. The config's headers go with them, so the origin must be the
 * same.
 */
static bool move(struct remote *remote, struct span location)
{
    char *url = http_redirect_within_origin(remote->url, location);
    if (url) {
        free(remote->url);
        remote->url = url;
    }
    return url != NULL;
}

static void on_head(void *owner, const struct http_response *response)
{
    struct exchange *exchange = owner;
    struct remote *remote = exchange->remote;
    struct span type = http_find_header(response->headers, "Content-Type");
    struct span stream = SPAN("text/event-stream");
    int status = exchange->status = response->status;
    exchange->is_stream = succeeded(exchange) && type.size >= stream.size &&
                          strncasecmp(type.data, stream.data, stream.size) == 0;
    if (status == 301 || status == 302 || status == 307 || status == 308)
        exchange->moved =
            !exchange->resumed && move(remote, http_find_header(response->headers, "Location"));

    struct span session = http_find_header(response->headers, "Mcp-Session-Id");
    if (exchange->opens_session && succeeded(exchange) && session.size &&
        session.size <= MAX_SESSION_ID) {
        free(remote->session);
        remote->session = span_dup(session);
    }
    if (exchange->completes_handshake && exchange->is_stream)
        fail_with(exchange, MCP_MALFORMED, "it answered a notification");
}

static void take_event(struct exchange *exchange, const struct sse_event *event)
{
    struct remote *remote = exchange->remote;
    const struct mcp_transport *transport = &remote->transport;
    if (span_is(event->type, "message")) {
        transport->events->on_message(transport->owner, event->data);
    } else if (span_is(event->type, "endpoint") && remote->two_endpoints) {
        if (move(remote, event->data))
            transport->events->on_endpoint(transport->owner);
        else
            fail_with(exchange, MCP_MALFORMED, "it named an endpoint on another origin");
    }
}

static void on_body(void *owner, struct span bytes)
{
    struct exchange *exchange = owner;
    const struct mcp_transport *transport = &exchange->remote->transport;
    if (exchange->is_stream) {
        struct sse_event event;
        while (!exchange->retired && transport->events &&
               sse_next(&exchange->events, &bytes, &event)) {
            exchange->empty_polls = 0;
            take_event(exchange, &event);
        }
    } else if (succeeded(exchange) || exchange->body.size < MAX_ERROR_BODY) {
        buf_append(&exchange->body, bytes);
    }
    bool too_long = exchange->body.size > transport->max_message || exchange->body.failed ||
                    sse_held(&exchange->events) > transport->max_message;
    if (too_long && !exchange->retired)
        mcp_exchange_fail(exchange,
                          &(struct mcp_failure){MCP_TOO_LONG, "it sent a reply that is too long"});
}

/* A server may set the delay between polls, but we back off from one that sends no events. */
static double retry_delay_ms(long asked_ms, unsigned empty_polls)
{
    double delay = asked_ms ? fmin((double)asked_ms, MAX_RETRY_MS) : DEFAULT_RETRY_MS;
    return fmax(delay, mcp_back_off_ms(empty_polls));
}

/* A legacy stream that has ended goes on with a GET, which sends no message a second time. */
static bool resume_later(struct exchange *exchange)
{
    const struct remote *remote = exchange->remote;
    bool may_resume =
        exchange->purpose == FOR_STREAM ||
        (exchange->purpose == FOR_REQUEST && exchange->events.last_id.size &&
         !mcp_is_modern(exchange->revision) && exchange->empty_polls < MAX_RESUMPTIONS);
    if (!may_resume || remote->two_endpoints || exchange->generation != remote->generation)
        return false;
    double delay = retry_delay_ms(exchange->events.retry_ms, ++exchange->empty_polls);
    exchange->resumed = true;
    sse_restart(&exchange->events);
    buf_free(&exchange->body);
    timer_start(exchange->timer, delay);
    return true;
}

/*
 * Whether a 400's body says that the session is unknown. A body with a request's id comes from the
 * server's handler, where the call may have had effects, and so does not count.
 */
static bool complains_of_session(const struct buf *body)
{
    static const char *const complaints[] = {
        "session id",    "session-id",      "session not found", "unknown session",
        "valid session", "session expired", "not initialized"};
    if (scan_kind(scan_member(buf_span(body), "id")) == SCAN_NUMBER)
        return false;
    for (size_t i = 0; i < COUNT_OF(complaints); i++)
        if (strcasestr(buf_text(body), complaints[i]))
            return true;
    return false;
}

/* The specification asks for 404. Servers modelled on the SDKs' examples send 400 and a message. */
static bool session_expired(const struct exchange *exchange)
{
    const struct remote *remote = exchange->remote;
    bool had_session = remote->session || exchange->generation != remote->generation;
    /* To a first GET, 404 only means that the server has no such route. */
    bool is_conclusive = exchange->purpose == FOR_STREAM
                             ? exchange->resumed
                             : exchange->purpose == FOR_REQUEST && !exchange->opens_session;
    return had_session && is_conclusive &&
           (exchange->status == 404 ||
            (exchange->status == 400 && complains_of_session(&exchange->body)));
}

static void drop_session(struct remote *remote)
{
    free(remote->session);
    remote->session = NULL;
    remote->generation++;
    LIST_EACH(link, &remote->exchanges) {
        struct exchange *exchange = CONTAINER_OF(link, struct exchange, link);
        if (exchange->purpose == FOR_STREAM)
            mcp_exchange_retire(exchange);
    }
    remote->transport.events->on_expired(remote->transport.owner);
}

static void end_with_status(struct exchange *exchange)
{
    struct remote *remote = exchange->remote;
    bool expired = remote->transport.events && session_expired(exchange);
    if (expired && exchange->generation == remote->generation)
        drop_session(remote);
    if (exchange->retired ||
        (exchange->resumed && exchange->status >= 500 && resume_later(exchange)))
        return;

    struct error summary;
    bool redirect = exchange->status >= 300 && exchange->status < 400;
    error_set(&summary, "it answered with HTTP status %d%s", exchange->status,
              redirect && !exchange->moved ? ", a redirect to another origin" : "");
    if (exchange->resumed)
        fail_with(exchange, MCP_LOST, "its stream broke, and could not be resumed");
    else if (expired || exchange->moved)
        fail_with(exchange, MCP_RESEND, summary.message);
    else if (exchange->status == 401)
        fail_with(exchange, MCP_DENIED, needs_token);
    else
        fail_with(exchange, MCP_BAD_STATUS, summary.message);
}

static void end_with_document(struct exchange *exchange)
{
    const struct mcp_transport *transport = &exchange->remote->transport;
    if (exchange->purpose == FOR_REQUEST && exchange->remote->two_endpoints) {
        mcp_exchange_retire(exchange);
        return;
    }
    if (exchange->purpose == FOR_REQUEST)
        transport->events->on_message(transport->owner, buf_span(&exchange->body));
    if (!exchange->retired)
        fail_with(exchange, MCP_MALFORMED, "its response is not a reply to the request");
}

static void end_with_break(struct exchange *exchange, const struct http_failure *failure)
{
    /* A GET that never became a stream is not worth repeating. */
    if ((exchange->is_stream || exchange->resumed) && resume_later(exchange))
        return;
    struct error summary;
    bool sent = !failure || failure->sent || exchange->resumed;
    error_set(&summary, "%s: %s", sent ? "the connection to it broke" : "it cannot be reached",
              failure ? failure->message : "the stream ended early");
    mcp_exchange_fail(exchange,
                      &(struct mcp_failure){sent ? MCP_LOST : MCP_UNREACHABLE, summary.message});
}

static void on_end(void *owner, const struct http_failure *failure)
{
    struct exchange *exchange = owner;
    http_transfer_free(exchange->transfer);
    exchange->transfer = NULL;
    if (exchange->status && !succeeded(exchange))
        end_with_status(exchange);
    else if (failure || exchange->is_stream)
        end_with_break(exchange, failure);
    else
        end_with_document(exchange);
}

const struct http_handler mcp_exchange_handler = {
    .on_head = on_head,
    .on_body = on_body,
    .on_end = on_end,
};

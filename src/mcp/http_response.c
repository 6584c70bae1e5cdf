/* The responses of the HTTP transports: replies, streams, and statuses that call for a retry. */
#include <math.h>

#include "base/clock.h"
#include "base/scan.h"
#include "base/timer.h"
#include "mcp/http_internal.h"
#include "mcp/session_loss.h"

enum {
    MAX_ERROR_BODY = 64 * 1024,
    MAX_SESSION_ID = 8 * 1024,
    MAX_RESUMPTIONS = 3, /* in a row, that bring no event */
    DEFAULT_RETRY_MS = 1000,
    MAX_RETRY_MS = 60000,
    MAX_RETRY_AFTER_MS = 30000, /* a request fails, rather than wait for longer */
    MAX_POSTPONEMENTS = 3,
    ENDPOINT_MS = 3000, /* for a stream of HTTP+SSE to name its endpoint, which it does first */
};

static const char needs_token[] =
    "it wants a valid token (HTTP 401). Give it one in its config entry, as \"headers\": "
    "{\"Authorization\": \"Bearer ${TOKEN}\"}; to sign in by OAuth, have no such header";

static bool succeeded(const struct remote_exchange *exchange)
{
    return exchange->status >= 200 && exchange->status < 300;
}

void remote_exchange_fail(struct remote_exchange *exchange, const struct mcp_failure *failure)
{
    struct remote *remote = exchange->remote;
    struct mcp_transport *transport = &remote->transport;
    remote_exchange_retire(exchange);
    if (!transport->events)
        return;
    if (exchange->purpose == FOR_REQUEST) {
        transport->events->on_failure(transport->owner, exchange->id, failure);
    } else if (exchange->purpose == FOR_STREAM && remote->uses_sse) {
        remote->uses_sse = remote->has_endpoint;
        transport->events->on_closed(transport->owner, failure);
    } else if (exchange->completes_handshake && exchange->generation == remote->generation) {
        /* Even if the server has refused the notification: the next request will show why. */
        remote_listen(remote, exchange->revision);
        transport->events->on_initialized(transport->owner);
    }
}

static void fail_with(struct remote_exchange *exchange, enum mcp_fault fault, const char *summary)
{
    remote_exchange_fail(exchange,
                         &(struct mcp_failure){fault, summary, buf_span(&exchange->body),
                                               .status = exchange->status,
                                               .retry_after_ms = exchange->retry_after_ms});
}

/* Sends later requests to `location`, but only on this origin: they carry the config's headers. */
static bool follow_redirect(struct remote *remote, struct span location)
{
    char *url = http_redirect_within_origin(remote->url, location);
    if (url) {
        free(remote->url);
        remote->url = url;
    }
    return url != NULL;
}

/* The server has accepted the message, so it is never sent again: a stream goes on with a GET. */
static void note_success(struct remote_exchange *exchange, const struct http_response *response)
{
    const struct remote *remote = exchange->remote;
    oauth_take_refusal(remote->oauth, &exchange->waiter, response);
    exchange->method = "GET";
    exchange->postponements = 0;
    buf_free(&exchange->message);
    texts_free(&exchange->headers);
    if (exchange->purpose == FOR_STREAM && remote->uses_sse)
        timer_start(exchange->timer, ENDPOINT_MS);
}

static void on_head(void *owner, const struct http_response *response)
{
    struct remote_exchange *exchange = owner;
    struct remote *remote = exchange->remote;
    struct span type = http_find_header(response->headers, "Content-Type");
    int status = exchange->status = response->status;
    exchange->is_stream = succeeded(exchange) &&
                          span_is_caseless(span_take_until(&type, ";, \t"), "text/event-stream");
    exchange->moved = (status == 301 || status == 302 || status == 307 || status == 308) &&
                      !exchange->resumed &&
                      follow_redirect(remote, http_find_header(response->headers, "Location"));
    exchange->network = response->network;
    exchange->retry_after_ms = status >= 400 ? response->retry_after_ms : -1;
    if (succeeded(exchange))
        note_success(exchange, response);
    else
        buf_append(&exchange->head, response->headers);

    struct span session = http_find_header(response->headers, "Mcp-Session-Id");
    if (exchange->opens_session && succeeded(exchange) && session.size &&
        session.size <= MAX_SESSION_ID) {
        free(remote->session);
        remote->session = span_dup(session);
    }
    if (exchange->completes_handshake && exchange->is_stream)
        fail_with(exchange, MCP_MALFORMED, "it answered a notification");
}

static bool had_session(const struct remote_exchange *exchange)
{
    const struct remote *remote = exchange->remote;
    return (remote->session || exchange->generation != remote->generation) &&
           !exchange->opens_session;
}

/* Starts a new session, unless the exchange's has been replaced already. The owner may close us. */
static void drop_session(const struct remote_exchange *exchange)
{
    struct remote *remote = exchange->remote;
    if (!remote->transport.events || exchange->generation != remote->generation)
        return;
    free(remote->session);
    remote->session = NULL;
    remote->generation++;
    LIST_EACH(link, &remote->exchanges) {
        struct remote_exchange *other = CONTAINER_OF(link, struct remote_exchange, link);
        if (other->purpose == FOR_STREAM)
            remote_exchange_retire(other);
    }
    remote->transport.events->on_expired(remote->transport.owner);
}

/* The session is dropped first, so that the owner's next request waits for the new one. */
static void deliver(const struct remote_exchange *exchange, struct span message)
{
    const struct mcp_transport *transport = &exchange->remote->transport;
    if (exchange->purpose == FOR_REQUEST && had_session(exchange) &&
        mcp_reply_ends_session(message))
        drop_session(exchange);
    if (transport->events)
        transport->events->on_message(transport->owner, message);
}

static void take_endpoint(struct remote_exchange *exchange, struct span location)
{
    struct remote *remote = exchange->remote;
    if (!follow_redirect(remote, location)) {
        fail_with(exchange, MCP_MALFORMED, "it named an endpoint on another origin");
    } else if (!remote->has_endpoint) {
        remote->has_endpoint = true;
        timer_stop(exchange->timer);
        remote->transport.events->on_endpoint(remote->transport.owner);
    }
}

static void take_event(struct remote_exchange *exchange, const struct sse_event *event)
{
    if (span_is(event->type, "message"))
        deliver(exchange, event->data);
    else if (span_is(event->type, "endpoint") && exchange->purpose == FOR_STREAM &&
             exchange->remote->uses_sse)
        take_endpoint(exchange, event->data);
}

static void on_body(void *owner, struct span bytes)
{
    struct remote_exchange *exchange = owner;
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
        remote_exchange_fail(
            exchange, &(struct mcp_failure){MCP_TOO_LONG, "it sent a reply that is too long"});
}

/* A server may set the delay between polls, but we back off from one that sends no events. */
static double retry_delay_ms(long asked_ms, unsigned empty_polls)
{
    double delay = asked_ms ? fmin((double)asked_ms, MAX_RETRY_MS) : DEFAULT_RETRY_MS;
    return fmax(delay, mcp_back_off_ms(empty_polls));
}

/* A legacy stream that has ended goes on with a GET, which sends no message a second time. */
static bool resume_later(struct remote_exchange *exchange)
{
    const struct remote *remote = exchange->remote;
    bool may_resume =
        exchange->purpose == FOR_STREAM ||
        (exchange->purpose == FOR_REQUEST && exchange->events.last_id.size &&
         !mcp_is_modern(exchange->revision) && exchange->empty_polls < MAX_RESUMPTIONS);
    if (!may_resume || remote->uses_sse || exchange->generation != remote->generation)
        return false;
    double delay = retry_delay_ms(exchange->events.retry_ms, ++exchange->empty_polls);
    exchange->resumed = true;
    sse_restart(&exchange->events);
    remote_exchange_postpone(exchange, delay);
    return true;
}

/*
 * Waits as long as Retry-After asks. A 429 has turned the request away, but a 503 may have come
 * after a call took effect, so that call is not sent again.
 */
static bool honour_retry_after(struct remote_exchange *exchange)
{
    struct remote *remote = exchange->remote;
    if ((exchange->status != 429 && exchange->status != 503) || exchange->retry_after_ms < 0 ||
        exchange->retry_after_ms > MAX_RETRY_AFTER_MS)
        return false;
    remote->quiet_until = fmax(remote->quiet_until, clock_steady_ms() + exchange->retry_after_ms);
    bool may_have_run = exchange->status == 503 &&
                        scan_is(scan_member(buf_span(&exchange->message), "method"), "tools/call");
    if (may_have_run || exchange->postponements == MAX_POSTPONEMENTS)
        return false;
    remote_exchange_postpone(exchange, mcp_back_off_ms(++exchange->postponements));
    return true;
}

/* Returns whether the exchange goes on, with another request or with a wait for a token. */
static bool try_again(struct remote_exchange *exchange)
{
    const struct remote *remote = exchange->remote;
    struct http_response response = {exchange->status, .headers = buf_span(&exchange->head),
                                     .network = exchange->network};
    /* A server need not offer a stream of its own, and some refuse it with 401. */
    bool is_optional = exchange->purpose == FOR_STREAM && !exchange->resumed && !remote->uses_sse;
    if (!remote->transport.events)
        return false;
    if (!is_optional && oauth_take_refusal(remote->oauth, &exchange->waiter, &response)) {
        timer_stop(exchange->timer);
        return true;
    }
    if (exchange->moved && exchange->purpose == FOR_STREAM &&
        exchange->postponements++ < MAX_POSTPONEMENTS) {
        remote_exchange_postpone(exchange, 0);
        return true;
    }
    return honour_retry_after(exchange) ||
           (exchange->resumed && exchange->status >= 500 && resume_later(exchange));
}

static void describe_status(const struct remote_exchange *exchange, struct buf *out)
{
    buf_printf(out, "it answered with HTTP status %d", exchange->status);
    if (exchange->status / 100 == 3 && exchange->status != 303 && !exchange->moved)
        buf_append_text(out, ", a redirect to another origin");
    else if (exchange->retry_after_ms > 0)
        buf_printf(out, ", and asks for a wait of %.0f s", exchange->retry_after_ms / 1000);
}

static void end_with_status(struct remote_exchange *exchange)
{
    /* To a first GET, 404 only means that the server has no such route. */
    bool is_conclusive =
        exchange->purpose == FOR_STREAM ? exchange->resumed : exchange->purpose == FOR_REQUEST;
    enum session_loss loss = SESSION_KEPT;
    if (is_conclusive && had_session(exchange))
        loss =
            mcp_status_ends_session(exchange->status, buf_span(&exchange->head), &exchange->body);
    if (loss != SESSION_KEPT)
        drop_session(exchange);
    if (exchange->retired || (loss == SESSION_KEPT && try_again(exchange)))
        return;

    AUTO_BUF struct buf summary = {0};
    describe_status(exchange, &summary);
    if (exchange->resumed)
        fail_with(exchange, MCP_LOST, "its stream broke, and could not be resumed");
    else if (loss == SESSION_LOST_UNREAD || exchange->moved)
        fail_with(exchange, MCP_RESEND, buf_text(&summary));
    else if (exchange->status == 401 && loss == SESSION_KEPT)
        fail_with(exchange, MCP_DENIED, needs_token);
    else
        fail_with(exchange, MCP_BAD_STATUS, buf_text(&summary));
}

static void end_with_document(struct remote_exchange *exchange)
{
    if (exchange->purpose == FOR_REQUEST && exchange->remote->uses_sse) {
        remote_exchange_retire(exchange);
        return;
    }
    if (exchange->purpose == FOR_REQUEST)
        deliver(exchange, buf_span(&exchange->body));
    if (!exchange->retired)
        fail_with(exchange, MCP_MALFORMED, "its response is not a reply to the request");
}

static void end_with_lost_connection(struct remote_exchange *exchange,
                                     const struct http_failure *failure)
{
    /* A GET that never became a stream is not worth repeating. */
    if ((exchange->is_stream || exchange->resumed) && resume_later(exchange))
        return;
    struct error summary;
    bool sent = !failure || failure->sent || exchange->resumed;
    error_set(&summary, "%s: %s", sent ? "the connection to it broke" : "it cannot be reached",
              failure ? failure->message : "the stream ended early");
    remote_exchange_fail(exchange,
                         &(struct mcp_failure){sent ? MCP_LOST : MCP_UNREACHABLE, summary.message});
}

static void on_end(void *owner, const struct http_failure *failure)
{
    struct remote_exchange *exchange = owner;
    http_transfer_free(take_pointer(&exchange->transfer));
    if (exchange->status && !succeeded(exchange))
        end_with_status(exchange);
    else if (failure || exchange->is_stream)
        end_with_lost_connection(exchange, failure);
    else
        end_with_document(exchange);
}

const struct http_handler remote_exchange_handler = {
    .on_head = on_head,
    .on_body = on_body,
    .on_end = on_end,
};

/*
 * The client's HTTP transports: Streamable HTTP, and the older HTTP+SSE. Each message is an
 * exchange, which may take several HTTP requests: for a new token, after a Retry-After, or to
 * resume its stream.
 */
#include <math.h>

#include "base/clock.h"
#include "base/scan.h"
#include "base/timer.h"
#include "mcp/session_loss.h"
#include "mcp/sse.h"
#include "mcp/transport.h"
#include "oauth/oauth.h"

enum {
    NOTIFICATION_MS = 10000, /* for a notification to be accepted */
    SSE_HEAD_MS = 10000,     /* for the response to the GET that tries HTTP+SSE */
    CLOSING_MS = 1000,       /* for messages that are still being sent when we close */
    STREAM_END_MS = 1000,    /* for a stream to end after its reply, which saves the connection */
    MAX_ONE_WAY = 1024,      /* notifications and replies that are being sent at once */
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

struct remote {
    struct mcp_transport transport;
    uv_loop_t *loop;
    struct http_client *http;
    struct timer *timer;
    struct list exchanges;
    char *url;
    struct texts headers;       /* the config's */
    struct oauth *oauth;        /* NULL if there is none, and once closed */
    double quiet_until;         /* by Retry-After, on the steady clock */
    char *session;              /* NULL if the server gave none */
    enum mcp_revision revision; /* of that session */
    unsigned generation; /* counts sessions, so that the expiry of an earlier one is ignored */
    bool uses_sse;       /* HTTP+SSE: every reply comes on the one stream */
    bool has_endpoint;   /* that stream has named the URL for messages */
};

enum exchange_purpose {
    FOR_REQUEST,      /* a POST of a request, which expects a reply */
    FOR_NOTIFICATION, /* a POST or DELETE that expects no reply */
    FOR_STREAM,       /* the GET for the server's own messages */
};

/* One message's HTTP request, and those that resume its stream. Only its timer frees it. */
struct remote_exchange {
    struct list link;
    struct remote *remote;
    enum exchange_purpose purpose;
    int64_t id;
    enum mcp_revision revision;
    unsigned generation;
    bool opens_session, completes_handshake;

    /* What to send, kept until the server has accepted it. */
    const char *method;
    struct buf message;   /* empty for a request with no body */
    struct texts headers; /* those that belong to the message */
    struct oauth_waiter waiter;
    unsigned postponements;

    struct http_transfer *transfer; /* NULL between two requests */
    struct timer *timer;
    int status;
    bool is_stream, moved;
    bool is_postponed; /* the timer sends the next request, and is not a deadline */
    struct buf head;   /* the headers of a response that is not a success */
    const char *network;
    double retry_after_ms;
    struct buf body;
    struct sse_reader events;
    unsigned empty_polls; /* requests in a row that have brought no event */
    bool resumed, retired;
};

static const struct http_handler response_handler;

static void fail(struct remote_exchange *exchange, const struct mcp_failure *failure);

/* Sending */

static void free_remote(void *owner)
{
    struct remote *remote = owner;
    http_client_free(remote->http);
    timer_free(remote->timer);
    texts_free(&remote->headers);
    free(remote->url);
    free(remote->session);
    free(remote);
}

static void free_exchange(struct remote_exchange *exchange)
{
    struct remote *remote = exchange->remote;
    list_remove(&exchange->link);
    timer_free(exchange->timer);
    buf_free(&exchange->message);
    texts_free(&exchange->headers);
    buf_free(&exchange->head);
    buf_free(&exchange->body);
    sse_free(&exchange->events);
    free(exchange);
    if (!remote->transport.events && list_empty(&remote->exchanges))
        timer_start(remote->timer, 0);
}

/* Ends the exchange's HTTP request, and has the exchange freed from the loop. */
static void retire(struct remote_exchange *exchange)
{
    http_transfer_free(take_pointer(&exchange->transfer));
    oauth_cancel(&exchange->waiter);
    exchange->retired = true;
    timer_start(exchange->timer, 0);
}

/* Sends the exchange's request again, after that long. */
static void postpone(struct remote_exchange *exchange, double delay_ms)
{
    exchange->is_postponed = true;
    timer_start(exchange->timer, delay_ms);
}

static void add_header(struct texts *headers, const char *name, const char *value)
{
    if (value && *value)
        texts_printf(headers, "%s: %s", name, value);
}

static void list_headers(const struct remote_exchange *exchange, struct texts *headers)
{
    const struct remote *remote = exchange->remote;
    const char *authorization = oauth_header(remote->oauth);
    texts_add_all(headers, &remote->headers);
    texts_add_all(headers, &exchange->headers);
    if (authorization)
        TEXTS_ADD(headers, authorization);
    add_header(headers, "Accept",
               exchange->message.size ? "application/json, text/event-stream"
                                      : "text/event-stream");
    add_header(headers, "MCP-Protocol-Version", mcp_revision_name(exchange->revision));
    add_header(headers, "Mcp-Session-Id", remote->session);
    add_header(headers, "Last-Event-ID", buf_text(&exchange->events.last_id));
}

static bool start_request(struct remote_exchange *exchange, struct error *error)
{
    const struct remote *remote = exchange->remote;
    AUTO_TEXTS struct texts headers = {0};
    list_headers(exchange, &headers);
    if (headers.failed || exchange->headers.failed || exchange->message.failed)
        return error_no_memory(error);
    struct http_client_request request = {
        .method = exchange->method,
        .url = remote->url,
        .headers = (const char *const *)headers.items,
        .body = exchange->message.size ? buf_span(&exchange->message) : SPAN_NONE,
        .at_most_once = exchange->message.size != 0,
    };
    exchange->status = 0;
    exchange->generation = remote->generation;
    buf_free(&exchange->head);
    buf_free(&exchange->body);
    if (exchange->purpose == FOR_NOTIFICATION)
        timer_start(exchange->timer, NOTIFICATION_MS);
    else if (exchange->purpose == FOR_STREAM && remote->uses_sse)
        timer_start(exchange->timer, SSE_HEAD_MS);
    exchange->transfer =
        http_transfer_start(remote->http, &request, &response_handler, exchange, error);
    return exchange->transfer != NULL;
}

/* Sends the request now, or once the server's Retry-After has passed and the token is fresh. */
static bool send_when_ready(struct remote_exchange *exchange, struct error *error)
{
    const struct remote *remote = exchange->remote;
    double quiet_ms = remote->quiet_until - clock_steady_ms();
    if (quiet_ms <= 0)
        return oauth_must_wait(remote->oauth, &exchange->waiter) || start_request(exchange, error);
    postpone(exchange, quiet_ms + 1);
    return true;
}

static void send_again(struct remote_exchange *exchange)
{
    struct error error;
    exchange->is_postponed = false;
    /* A stream, and the ids of its events, belong to one session. */
    if (exchange->resumed && exchange->generation != exchange->remote->generation)
        error_set(&error, "its stream broke, and could not be resumed");
    else if (send_when_ready(exchange, &error))
        return;
    fail(exchange,
         &(struct mcp_failure){exchange->resumed ? MCP_LOST : MCP_UNREACHABLE, error.message});
}

static void on_token_ready(struct oauth_waiter *waiter, const char *problem)
{
    struct remote_exchange *exchange = CONTAINER_OF(waiter, struct remote_exchange, waiter);
    if (!problem) {
        send_again(exchange);
        return;
    }
    /* A token that lacks a scope is still good for other requests. */
    enum mcp_fault fault = exchange->resumed         ? MCP_LOST
                           : exchange->status == 403 ? MCP_BAD_STATUS
                                                     : MCP_DENIED;
    struct span detail = fault == MCP_BAD_STATUS ? SPAN_NONE : buf_span(&exchange->body);
    fail(exchange, &(struct mcp_failure){fault, problem, detail, .status = exchange->status});
}

static void on_exchange_timer(void *owner)
{
    struct remote_exchange *exchange = owner;
    if (exchange->retired)
        free_exchange(exchange);
    else if (exchange->is_postponed)
        send_again(exchange);
    else
        fail(exchange, &(struct mcp_failure){MCP_SILENT, "it does not answer"});
}

static struct remote_exchange *new_exchange(struct remote *remote, enum exchange_purpose purpose,
                                            enum mcp_revision revision, const char *method)
{
    struct remote_exchange *exchange = malloc(sizeof *exchange);
    struct timer *timer = exchange ? timer_new(remote->loop, on_exchange_timer, exchange) : NULL;
    if (!timer) {
        free(exchange);
        return NULL;
    }
    *exchange = (struct remote_exchange){
        .remote = remote,
        .purpose = purpose,
        .revision = revision,
        .generation = remote->generation,
        .method = method,
        .waiter.on_ready = on_token_ready,
        .timer = timer,
    };
    list_append(&remote->exchanges, &exchange->link);
    return exchange;
}

/* Takes what new_exchange gave, which may be NULL. */
static bool begin(struct remote_exchange *exchange, struct error *error)
{
    if (!exchange)
        return error_no_memory(error);
    if (send_when_ready(exchange, error))
        return true;
    retire(exchange);
    return false;
}

/* Opens the stream for a legacy server's own messages. */
static void open_stream(struct remote *remote, enum mcp_revision revision)
{
    struct error ignored;
    remote->revision = revision;
    if (!remote->uses_sse)
        begin(new_exchange(remote, FOR_STREAM, revision, "GET"), &ignored);
}

/* Responses */

static bool succeeded(const struct remote_exchange *exchange)
{
    return exchange->status >= 200 && exchange->status < 300;
}

/* Retires the exchange, and tells the client if it waits for that exchange. */
static void fail(struct remote_exchange *exchange, const struct mcp_failure *failure)
{
    struct remote *remote = exchange->remote;
    struct mcp_transport *transport = &remote->transport;
    retire(exchange);
    if (!transport->events)
        return;
    if (exchange->purpose == FOR_REQUEST) {
        transport->events->on_failure(transport->owner, exchange->id, failure);
    } else if (exchange->purpose == FOR_STREAM && remote->uses_sse) {
        remote->uses_sse = remote->has_endpoint;
        transport->events->on_closed(transport->owner, failure);
    } else if (exchange->completes_handshake && exchange->generation == remote->generation) {
        /* Even if the server has refused the notification: the next request will show why. */
        open_stream(remote, exchange->revision);
        transport->events->on_initialized(transport->owner);
    }
}

static void fail_with(struct remote_exchange *exchange, enum mcp_fault fault, const char *summary)
{
    fail(exchange, &(struct mcp_failure){fault, summary, buf_span(&exchange->body),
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
            retire(other);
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
        fail(exchange, &(struct mcp_failure){MCP_TOO_LONG, "it sent a reply that is too long"});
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
    postpone(exchange, delay);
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
    postpone(exchange, mcp_back_off_ms(++exchange->postponements));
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
        postpone(exchange, 0);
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
        retire(exchange);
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
    fail(exchange, &(struct mcp_failure){sent ? MCP_LOST : MCP_UNREACHABLE, summary.message});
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

static const struct http_handler response_handler = {NULL, on_head, on_body, on_end};

/* The transport's operations */

static size_t count_one_way(const struct remote *remote)
{
    size_t count = 0;
    LIST_EACH(link, &remote->exchanges)
        count += CONTAINER_OF(link, struct remote_exchange, link)->purpose == FOR_NOTIFICATION;
    return count;
}

static bool post(struct mcp_transport *transport, const struct mcp_outgoing *message,
                 struct error *error)
{
    struct remote *remote = CONTAINER_OF(transport, struct remote, transport);
    if (!message->id && count_one_way(remote) >= MAX_ONE_WAY)
        return error_set(error, "too many messages are on their way");
    struct remote_exchange *exchange = new_exchange(
        remote, message->id ? FOR_REQUEST : FOR_NOTIFICATION, message->revision, "POST");
    if (!exchange)
        return error_no_memory(error);
    struct span method = span_of(message->method);
    exchange->id = message->id;
    exchange->opens_session = span_is(method, "initialize");
    exchange->completes_handshake = span_is(method, "notifications/initialized");
    buf_append(&exchange->message, message->text);
    add_header(&exchange->headers, "Content-Type", "application/json");
    if (mcp_is_modern(message->revision))
        add_header(&exchange->headers, "Mcp-Method", message->method);
    if (message->headers)
        texts_add_all(&exchange->headers, message->headers);
    return begin(exchange, error);
}

static void forget(struct mcp_transport *transport, int64_t id, bool answered)
{
    struct remote *remote = CONTAINER_OF(transport, struct remote, transport);
    LIST_EACH(link, &remote->exchanges) {
        struct remote_exchange *exchange = CONTAINER_OF(link, struct remote_exchange, link);
        if (exchange->id != id || exchange->retired)
            continue;
        exchange->purpose = FOR_NOTIFICATION;
        exchange->id = 0;
        if (answered && exchange->transfer)
            timer_start(exchange->timer, STREAM_END_MS);
        else
            retire(exchange);
    }
}

static bool try_sse(struct mcp_transport *transport, struct error *error)
{
    struct remote *remote = CONTAINER_OF(transport, struct remote, transport);
    remote->uses_sse = true;
    if (!begin(new_exchange(remote, FOR_STREAM, MCP_REVISION_UNKNOWN, "GET"), error))
        remote->uses_sse = false;
    return remote->uses_sse;
}

static void close_remote(struct mcp_transport *transport, bool was_ready)
{
    struct remote *remote = CONTAINER_OF(transport, struct remote, transport);
    struct error ignored;
    transport->events = NULL;
    if (was_ready && remote->session)
        begin(new_exchange(remote, FOR_NOTIFICATION, remote->revision, "DELETE"), &ignored);
    remote->oauth = NULL;
    LIST_EACH(link, &remote->exchanges) {
        struct remote_exchange *exchange = CONTAINER_OF(link, struct remote_exchange, link);
        if (was_ready && exchange->purpose == FOR_NOTIFICATION && exchange->transfer &&
            !exchange->status)
            timer_start(exchange->timer, CLOSING_MS);
        else
            retire(exchange);
    }
    if (list_empty(&remote->exchanges))
        timer_start(remote->timer, 0);
}

/* A second copy of such a header would make the server refuse the request. */
static bool is_set_by_transport(struct span header)
{
    static const char *const names[] = {"Accept", "Content-Type", "Content-Length",
                                        "MCP-Protocol-Version", "Mcp-Session-Id"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (http_find_header(header, names[i]).data)
            return true;
    return false;
}

struct mcp_transport *mcp_http_open(uv_loop_t *loop, const struct mcp_http_options *options,
                                    struct error *error)
{
    static const struct mcp_transport_ops ops = {post, close_remote, forget, try_sse};
    struct remote *remote = malloc(sizeof *remote);
    if (!remote) {
        error_no_memory(error);
        return NULL;
    }
    *remote = (struct remote){
        .transport = {.ops = &ops, .remote = true, .prefers_sse = options->prefers_sse},
        .loop = loop,
        .http = http_client_new(loop),
        .timer = timer_new(loop, free_remote, remote),
        .url = strdup(options->url),
        .oauth = options->oauth,
    };
    list_init(&remote->exchanges);
    for (const char *const *headers = options->headers; *headers; headers++)
        if (!is_set_by_transport(span_of(*headers)))
            texts_add(&remote->headers, span_of(*headers));
    if (remote->http && remote->timer && remote->url && !remote->headers.failed) {
        /* A load balancer sends a session's requests to one server by its cookie. */
        http_client_keep_cookies(remote->http);
        return &remote->transport;
    }
    free_remote(remote);
    error_no_memory(error);
    return NULL;
}

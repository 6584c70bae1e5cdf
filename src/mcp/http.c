/* The requests of the HTTP transports. http_response.c takes their responses. */
#include "base/clock.h"
#include "base/timer.h"
#include "mcp/http_internal.h"

enum {
    NOTIFICATION_MS = 10000, /* for a notification to be accepted */
    SSE_HEAD_MS = 10000,     /* for the response to the GET that tries HTTP+SSE */
    CLOSING_MS = 1000,       /* for messages that are still being sent when we close */
    STREAM_END_MS = 1000,    /* for a stream to end after its reply, which saves the connection */
    MAX_ONE_WAY = 1024,      /* notifications and replies that are being sent at once */
};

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

void remote_exchange_retire(struct remote_exchange *exchange)
{
    http_transfer_free(take_pointer(&exchange->transfer));
    oauth_cancel(&exchange->waiter);
    exchange->retired = true;
    timer_start(exchange->timer, 0);
}

void remote_exchange_postpone(struct remote_exchange *exchange, double delay_ms)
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
        http_transfer_start(remote->http, &request, &remote_exchange_handler, exchange, error);
    return exchange->transfer != NULL;
}

/* Sends the request now, or once the server's Retry-After has passed and the token is fresh. */
static bool send_when_ready(struct remote_exchange *exchange, struct error *error)
{
    const struct remote *remote = exchange->remote;
    double quiet_ms = remote->quiet_until - clock_steady_ms();
    if (quiet_ms <= 0)
        return oauth_must_wait(remote->oauth, &exchange->waiter) || start_request(exchange, error);
    remote_exchange_postpone(exchange, quiet_ms + 1);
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
    remote_exchange_fail(
        exchange,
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
    remote_exchange_fail(exchange,
                         &(struct mcp_failure){fault, problem, detail, .status = exchange->status});
}

static void on_exchange_timer(void *owner)
{
    struct remote_exchange *exchange = owner;
    if (exchange->retired)
        free_exchange(exchange);
    else if (exchange->is_postponed)
        send_again(exchange);
    else
        remote_exchange_fail(exchange, &(struct mcp_failure){MCP_SILENT, "it does not answer"});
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
    remote_exchange_retire(exchange);
    return false;
}

void remote_listen(struct remote *remote, enum mcp_revision revision)
{
    struct error ignored;
    remote->revision = revision;
    if (!remote->uses_sse)
        begin(new_exchange(remote, FOR_STREAM, revision, "GET"), &ignored);
}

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
            remote_exchange_retire(exchange);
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
            remote_exchange_retire(exchange);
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

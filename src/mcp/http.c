#include <strings.h>

#include "base/timer.h"
#include "mcp/http_internal.h"

enum {
    NOTIFICATION_MS = 10000, /* for a notification to be accepted */
    CLOSING_MS = 1000,       /* for messages that are still being sent when we close */
    STREAM_END_MS = 1000,    /* for a stream to end after its reply, which saves the connection */
    MAX_TELLS = 1024,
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

static void free_exchange(struct exchange *exchange)
{
    struct remote *remote = exchange->remote;
    list_remove(&exchange->link);
    timer_free(exchange->timer);
    buf_free(&exchange->body);
    sse_free(&exchange->events);
    free(exchange);
    if (!remote->transport.events && list_empty(&remote->exchanges))
        timer_start(remote->timer, 0);
}

void mcp_exchange_retire(struct exchange *exchange)
{
    http_transfer_free(exchange->transfer);
    exchange->transfer = NULL;
    exchange->retired = true;
    timer_start(exchange->timer, 0);
}

static void add_header(struct texts *headers, const char *name, const char *value)
{
    if (value && *value)
        texts_printf(headers, "%s: %s", name, value);
}

static void list_headers(const struct exchange *exchange, const struct mcp_outgoing *message,
                         struct texts *headers)
{
    const struct remote *remote = exchange->remote;
    texts_add_all(headers, &remote->headers);
    add_header(headers, "Accept",
               message ? "application/json, text/event-stream" : "text/event-stream");
    add_header(headers, "MCP-Protocol-Version", mcp_revision_name(exchange->revision));
    add_header(headers, "Mcp-Session-Id", remote->session);
    add_header(headers, "Last-Event-ID", buf_text(&exchange->events.last_id));
    if (!message)
        return;
    add_header(headers, "Content-Type", "application/json");
    if (mcp_is_modern(exchange->revision))
        add_header(headers, "Mcp-Method", message->method);
    if (message->headers)
        texts_add_list(headers, message->headers);
}

/* `message` is NULL for a request with no body. */
static bool start_request(struct exchange *exchange, const char *method,
                          const struct mcp_outgoing *message, struct error *error)
{
    AUTO_TEXTS struct texts headers = {0};
    list_headers(exchange, message, &headers);
    if (headers.failed)
        return error_no_memory(error);
    struct http_client_request request = {
        .method = method,
        .url = exchange->remote->url,
        .headers = (const char *const *)headers.items,
        .body = message ? message->text : SPAN_NONE,
        .at_most_once = message != NULL,
    };
    exchange->status = 0;
    exchange->transfer = http_transfer_start(exchange->remote->http, &request,
                                             &mcp_exchange_handler, exchange, error);
    return exchange->transfer != NULL;
}

static void on_exchange_timer(void *owner)
{
    struct exchange *exchange = owner;
    struct error error;
    if (exchange->retired)
        free_exchange(exchange);
    else if (exchange->transfer)
        mcp_exchange_fail(exchange, &(struct mcp_failure){MCP_SILENT, "it does not answer"});
    else if (!start_request(exchange, "GET", NULL, &error))
        mcp_exchange_fail(exchange, &(struct mcp_failure){MCP_LOST, error.message});
}

static struct exchange *open_exchange(struct remote *remote, enum purpose purpose,
                                      enum mcp_revision revision, const char *method,
                                      const struct mcp_outgoing *message, struct error *error)
{
    struct exchange *exchange = malloc(sizeof *exchange);
    struct timer *timer = exchange ? timer_new(remote->loop, on_exchange_timer, exchange) : NULL;
    if (!timer) {
        free(exchange);
        error_no_memory(error);
        return NULL;
    }
    *exchange = (struct exchange){
        .remote = remote,
        .purpose = purpose,
        .revision = revision,
        .generation = remote->generation,
        .timer = timer,
    };
    list_append(&remote->exchanges, &exchange->link);
    if (start_request(exchange, method, message, error))
        return exchange;
    mcp_exchange_retire(exchange);
    return NULL;
}

void mcp_remote_listen(struct remote *remote, enum mcp_revision revision)
{
    struct error ignored;
    remote->revision = revision;
    if (!remote->two_endpoints)
        open_exchange(remote, FOR_STREAM, revision, "GET", NULL, &ignored);
}

static size_t count_tells(const struct remote *remote)
{
    size_t count = 0;
    LIST_EACH(link, &remote->exchanges)
        count += CONTAINER_OF(link, struct exchange, link)->purpose == FOR_NOTIFICATION;
    return count;
}

static bool post(struct mcp_transport *transport, const struct mcp_outgoing *message,
                 struct error *error)
{
    struct remote *remote = CONTAINER_OF(transport, struct remote, transport);
    if (!message->id && count_tells(remote) >= MAX_TELLS)
        return error_set(error, "too many messages are on their way");
    struct exchange *exchange = open_exchange(remote, message->id ? FOR_REQUEST : FOR_NOTIFICATION,
                                              message->revision, "POST", message, error);
    if (!exchange)
        return false;
    struct span method = span_of(message->method);
    exchange->id = message->id;
    exchange->opens_session = span_is(method, "initialize");
    exchange->completes_handshake = span_is(method, "notifications/initialized");
    if (!message->id)
        timer_start(exchange->timer, NOTIFICATION_MS);
    return true;
}

static void forget(struct mcp_transport *transport, int64_t id, bool answered)
{
    struct remote *remote = CONTAINER_OF(transport, struct remote, transport);
    LIST_EACH(link, &remote->exchanges) {
        struct exchange *exchange = CONTAINER_OF(link, struct exchange, link);
        if (exchange->id != id || exchange->retired)
            continue;
        exchange->purpose = FOR_NOTIFICATION;
        exchange->id = 0;
        if (answered && exchange->transfer)
            timer_start(exchange->timer, STREAM_END_MS);
        else
            mcp_exchange_retire(exchange);
    }
}

static bool fall_back(struct mcp_transport *transport, struct error *error)
{
    struct remote *remote = CONTAINER_OF(transport, struct remote, transport);
    remote->two_endpoints = true;
    return open_exchange(remote, FOR_STREAM, MCP_REVISION_UNKNOWN, "GET", NULL, error) != NULL;
}

static void leave(struct mcp_transport *transport, bool used)
{
    struct remote *remote = CONTAINER_OF(transport, struct remote, transport);
    struct error ignored;
    transport->events = NULL;
    if (used && remote->session)
        open_exchange(remote, FOR_NOTIFICATION, remote->revision, "DELETE", NULL, &ignored);
    LIST_EACH(link, &remote->exchanges) {
        struct exchange *exchange = CONTAINER_OF(link, struct exchange, link);
        if (used && exchange->purpose == FOR_NOTIFICATION && !exchange->retired &&
            !exchange->status)
            timer_start(exchange->timer, CLOSING_MS);
        else
            mcp_exchange_retire(exchange);
    }
    if (list_empty(&remote->exchanges))
        timer_start(remote->timer, 0);
}

/* A second copy of a header that the transport sets would make the server refuse the request. */
static bool is_ours(const char *header)
{
    static const char *const names[] = {
        "Accept:", "Content-Type:", "Content-Length:", "MCP-Protocol-Version:", "Mcp-Session-Id:"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncasecmp(header, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

struct mcp_transport *mcp_http_open(uv_loop_t *loop, const char *url, const char *const *headers,
                                    struct error *error)
{
    static const struct mcp_transport_ops ops = {post, leave, forget, fall_back};
    struct remote *remote = malloc(sizeof *remote);
    if (!remote) {
        error_no_memory(error);
        return NULL;
    }
    *remote = (struct remote){
        .transport = {.ops = &ops, .remote = true},
        .loop = loop,
        .http = http_client_new(loop),
        .timer = timer_new(loop, free_remote, remote),
        .url = strdup(url),
    };
    list_init(&remote->exchanges);
    for (; *headers; headers++)
        if (!is_ours(*headers))
            texts_add(&remote->headers, span_of(*headers));
    if (remote->http && remote->timer && remote->url && !remote->headers.failed)
        return &remote->transport;
    free_remote(remote);
    error_no_memory(error);
    return NULL;
}

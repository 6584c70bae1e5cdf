/*
 * The gateway over Streamable HTTP. Each POST is a whole conversation, with an mcp_server of its
 * own, so any replica can take any request. Only a modern client can be asked for an approval,
 * since it brings the answer back with a signed state.
 */
#include "base/clock.h"
#include "base/members.h"
#include "base/timer.h"
#include "front/gateway/gateway.h"
#include "front/http/routes.h"

struct mcp_exchange {
    struct list link;
    struct http_request *request; /* NULL once it is answered */
    struct api_server *api;
    struct admission_ticket ticket; /* for the runs that its messages will start */
    struct mcp_server *server;
    struct timer *closer; /* an mcp_server may not be freed from its own callbacks */
    bool takes_events, is_modern;
};

static struct mcp_exchange *exchange_of(struct list *link)
{
    return CONTAINER_OF(link, struct mcp_exchange, link);
}

static void close_exchange(void *owner)
{
    struct mcp_exchange *exchange = owner;
    list_remove(&exchange->link);
    mcp_server_free(exchange->server);
    if (exchange->request && http_request_is_streaming(exchange->request))
        http_request_end_events(exchange->request);
    else if (exchange->request)
        http_request_reply(exchange->request, 202, NULL, SPAN(""));
    timer_free(exchange->closer);
    admission_leave(&exchange->api->main.service->admission, &exchange->ticket);
    api_server_end_request(exchange->api);
    free(exchange);
}

static void send_message(void *transport, struct span message)
{
    const struct mcp_exchange *exchange = transport;
    if (exchange->request && exchange->takes_events)
        http_request_send_event(exchange->request, "message", message);
}

static void send_reply(void *transport, struct span message, int status)
{
    struct mcp_exchange *exchange = transport;
    struct http_request *request = take_pointer(&exchange->request);
    timer_start(exchange->closer, 0);
    if (http_request_is_streaming(request)) {
        http_request_send_event(request, "message", message);
        http_request_end_events(request);
    } else {
        http_request_reply(request, status, "application/json", message);
    }
}

/* A modern client cancels by leaving. A legacy client's run goes on, as its revision requires. */
static void on_gone(struct http_request *request)
{
    struct mcp_exchange *exchange = request->mcp;
    if (admission_is_waiting(&exchange->ticket))
        close_exchange(exchange);
    else if (exchange->is_modern)
        timer_start(exchange->closer, 0);
}

static void on_list_changed(void *owner, enum mcp_list list)
{
    LIST_EACH(link, &((struct api_client *)owner)->mcp_exchanges)
        mcp_server_list_changed(exchange_of(link)->server, list);
}

void mcp_end_subscriptions(struct api_client *client)
{
    LIST_EACH(link, &client->mcp_exchanges) {
        struct mcp_exchange *exchange = exchange_of(link);
        if (!mcp_server_busy(exchange->server) && !admission_is_waiting(&exchange->ticket))
            timer_start(exchange->closer, 0);
    }
}

static bool open_gateway(struct api_client *client, struct error *error)
{
    struct gateway_options options = {
        .client = client->client,
        .patience_ms = GATEWAY_PATIENCE_MS,
        /* All replicas share this secret, and the token's holder could approve anyway. */
        .secret = {(const char *)client->rights->digest, sizeof client->rights->digest},
        .on_list_changed = on_list_changed,
        .owner = client,
    };
    return (client->gateway = gateway_open(&options, error));
}

static struct mcp_exchange *open_mcp_exchange(struct http_request *request, struct error *error)
{
    static const struct mcp_outlet outlet = {send_message, send_reply};
    struct api_client *client = request->client;
    if (!client->gateway && !open_gateway(client, error))
        return NULL;
    AUTO_FREE struct mcp_exchange *exchange = calloc(1, sizeof *exchange);
    if (exchange) {
        exchange->server = mcp_server_new(
            &(struct mcp_server_options){&gateway_service, client->gateway, &outlet, exchange});
        exchange->closer = exchange->server
                               ? timer_new(&request->server->main.loop, close_exchange, exchange)
                               : NULL;
    }
    if (!exchange || !exchange->closer) {
        mcp_server_free(exchange ? exchange->server : NULL);
        error_no_memory(error);
        return NULL;
    }
    exchange->request = request;
    exchange->api = request->server;
    exchange->api->open_requests++;
    exchange->takes_events = http_request_accepts_events(request);
    exchange->is_modern =
        mcp_is_modern(mcp_revision_named(http_request_header(request, "MCP-Protocol-Version")));
    list_append(&client->mcp_exchanges, &exchange->link);
    return take_pointer(&exchange);
}

static char *copy_header(const struct http_request *request, const char *name)
{
    struct span value = http_request_header(request, name);
    return value.data ? span_dup(value) : NULL;
}

static void receive_body(struct mcp_exchange *exchange)
{
    struct http_request *request = exchange->request;
    AUTO_FREE char *revision = copy_header(request, "MCP-Protocol-Version");
    AUTO_FREE char *method = copy_header(request, "Mcp-Method");
    AUTO_FREE char *name = copy_header(request, "Mcp-Name");
    /* The reply, which ends the request, may come while the body is still being read. */
    AUTO_BUF struct buf body = http_request_take_body(request);
    bool is_due = mcp_server_receive(exchange->server, buf_span(&body),
                                     &(struct mcp_routing){revision, method, name});
    /* A reply that is due while the server is idle is a subscription, or was cancelled. */
    bool listens = exchange->is_modern && exchange->takes_events && !exchange->api->is_draining;
    if (!is_due || (!mcp_server_busy(exchange->server) && !listens))
        timer_start(exchange->closer, 0);
}

static void on_admitted(struct admission_ticket *ticket, const struct error *refusal)
{
    struct mcp_exchange *exchange = CONTAINER_OF(ticket, struct mcp_exchange, ticket);
    if (!refusal) {
        histogram_add(&exchange->api->main.service->metrics.queue_time,
                      clock_steady_ms() - ticket->since_ms);
        receive_body(exchange);
        return;
    }
    http_request_fail(take_pointer(&exchange->request), refusal);
    close_exchange(exchange);
}

static bool takes_a_worker(struct span message)
{
    struct span method = SPAN_NONE, tool = SPAN_NONE;
    MEMBERS_PICK(message, MEMBER("method", &method),
                 MEMBER_OBJECT("params", MEMBER("name", &tool)));
    return scan_is(method, "tools/call") && !scan_is(tool, "search");
}

static size_t count_runs(struct span json)
{
    if (scan_kind(json) != SCAN_ARRAY)
        return takes_a_worker(json);
    size_t count = 0;
    struct span item;
    for (struct scan_cursor cursor = scan_enter(json); scan_next_item(&cursor, &item);)
        count += takes_a_worker(item);
    return count;
}

void route_mcp(struct http_request *request)
{
    struct admission *admission = &request->server->main.service->admission;
    size_t runs = count_runs(buf_span(&request->body)), most = admission_largest_ticket(admission);
    struct error error;
    if (runs > most)
        error_as(&error, ERROR_INVALID, "a batch may start %zu runs at most", most);
    else
        request->mcp = open_mcp_exchange(request, &error);
    if (!request->mcp) {
        http_request_fail(request, &error);
        return;
    }
    request->on_gone = on_gone;
    request->mcp->ticket = (struct admission_ticket){runs, on_admitted};
    if (runs)
        admission_enter(admission, &request->client->tenant->queue, &request->mcp->ticket);
    else
        receive_body(request->mcp);
}

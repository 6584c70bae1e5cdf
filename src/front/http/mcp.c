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

struct mcp_post {
    struct list link;
    struct http_request *request; /* NULL once it is answered */
    struct api_server *api;
    struct admission_ticket ticket; /* for the runs that its messages will start */
    struct mcp_server *server;
    struct timer *closer; /* an mcp_server may not be freed from its own callbacks */
    bool takes_events, is_modern;
};

static struct mcp_post *post_of(struct list *link)
{
    return CONTAINER_OF(link, struct mcp_post, link);
}

static void close_post(void *owner)
{
    struct mcp_post *post = owner;
    list_remove(&post->link);
    mcp_server_free(post->server);
    if (post->request && http_request_is_streaming(post->request))
        http_request_end_events(post->request);
    else if (post->request)
        http_request_reply(post->request, 202, NULL, SPAN(""));
    timer_free(post->closer);
    admission_leave(&post->api->main.service->admission, &post->ticket);
    api_server_end_request(post->api);
    free(post);
}

static void send_message(void *transport, struct span message)
{
    const struct mcp_post *post = transport;
    if (post->request && post->takes_events)
        http_request_send_event(post->request, "message", message);
}

static void send_reply(void *transport, struct span message, int status)
{
    struct mcp_post *post = transport;
    struct http_request *request = take_pointer(&post->request);
    timer_start(post->closer, 0);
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
    struct mcp_post *post = request->mcp;
    if (admission_is_waiting(&post->ticket))
        close_post(post);
    else if (post->is_modern)
        timer_start(post->closer, 0);
}

static void on_list_changed(void *owner, enum mcp_list list)
{
    LIST_EACH(link, &((struct api_client *)owner)->mcp_posts)
        mcp_server_list_changed(post_of(link)->server, list);
}

void mcp_end_subscriptions(struct api_client *client)
{
    LIST_EACH(link, &client->mcp_posts) {
        struct mcp_post *post = post_of(link);
        if (!mcp_server_busy(post->server) && !admission_is_waiting(&post->ticket))
            timer_start(post->closer, 0);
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

static struct mcp_post *open_post(struct http_request *request, struct error *error)
{
    static const struct mcp_outlet outlet = {send_message, send_reply};
    struct api_client *client = request->client;
    if (!client->gateway && !open_gateway(client, error))
        return NULL;
    AUTO_FREE struct mcp_post *post = malloc(sizeof *post);
    struct mcp_server_options options = {&gateway_service, client->gateway, &outlet, post};
    struct mcp_server *server = post ? mcp_server_new(&options) : NULL;
    struct timer *closer = server ? timer_new(&request->server->main.loop, close_post, post) : NULL;
    if (!closer) {
        mcp_server_free(server);
        error_no_memory(error);
        return NULL;
    }
    struct span revision = http_request_header(request, "MCP-Protocol-Version");
    *post = (struct mcp_post){.request = request,
                              .api = request->server,
                              .server = server,
                              .closer = closer,
                              .takes_events = http_request_accepts_events(request),
                              .is_modern = mcp_is_modern(mcp_revision_named(revision))};
    request->server->open_requests++;
    list_append(&client->mcp_posts, &post->link);
    return take_pointer(&post);
}

static char *copy_header(const struct http_request *request, const char *name)
{
    struct span value = http_request_header(request, name);
    return value.data ? span_dup(value) : NULL;
}

static void receive_body(struct mcp_post *post)
{
    struct http_request *request = post->request;
    AUTO_FREE char *revision = copy_header(request, "MCP-Protocol-Version");
    AUTO_FREE char *method = copy_header(request, "Mcp-Method");
    AUTO_FREE char *name = copy_header(request, "Mcp-Name");
    /* The reply, which ends the request, may come while the body is still being read. */
    AUTO_BUF struct buf body = http_request_take_body(request);
    bool is_due = mcp_server_receive(post->server, buf_span(&body),
                                     &(struct mcp_routing){revision, method, name});
    /* A reply that is due while the server is idle is a subscription, or was cancelled. */
    bool listens = post->is_modern && post->takes_events && !post->api->is_draining;
    if (!is_due || (!mcp_server_busy(post->server) && !listens))
        timer_start(post->closer, 0);
}

static void on_admitted(struct admission_ticket *ticket, const struct error *refusal)
{
    struct mcp_post *post = CONTAINER_OF(ticket, struct mcp_post, ticket);
    if (!refusal) {
        histogram_add(&post->api->main.service->metrics.queue_time,
                      clock_steady_ms() - ticket->since_ms);
        receive_body(post);
        return;
    }
    http_request_fail(take_pointer(&post->request), refusal);
    close_post(post);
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
        request->mcp = open_post(request, &error);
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

/*
 * The gateway over Streamable HTTP. Each POST is a whole conversation, with an mcp_server of its
 * own, so any replica can take any request. It follows that only a modern client, which brings the
 * answer back with a signed state, can be asked for an approval.
 */
#include "base/scan.h"
#include "base/timer.h"
#include "front/gateway/gateway.h"
#include "front/http/routes.h"

struct post {
    struct list link;
    struct visit *visit; /* NULL once it is answered */
    struct service *service;
    struct mcp_server *server;
    struct timer *closer; /* since no callback may free its server */
    bool takes_events, is_modern;
};

static struct post *post_of(struct list *link)
{
    return CONTAINER_OF(link, struct post, link);
}

static void close_post(void *owner)
{
    struct post *post = owner;
    list_remove(&post->link);
    mcp_server_free(post->server);
    if (post->visit && visit_is_streaming(post->visit))
        visit_end_events(post->visit);
    else if (post->visit)
        visit_reply(post->visit, 202, NULL, SPAN(""));
    timer_free(post->closer);
    service_end_work(post->service);
    free(post);
}

static void send_message(void *transport, struct span message)
{
    const struct post *post = transport;
    if (post->visit && post->takes_events)
        visit_send_event(post->visit, "message", message);
}

static void send_reply(void *transport, struct span message, int status)
{
    struct post *post = transport;
    struct visit *visit = take_pointer(&post->visit);
    timer_start(post->closer, 0);
    if (visit_is_streaming(visit)) {
        visit_send_event(visit, "message", message);
        visit_end_events(visit);
    } else {
        visit_reply(visit, status, "application/json", message);
    }
}

/* To leave is how a modern client cancels. A legacy one's run goes on, as its revision requires. */
static void on_gone(void *data)
{
    const struct post *post = data;
    if (post->is_modern)
        timer_start(post->closer, 0);
}

static void on_tools_changed(void *owner)
{
    LIST_EACH(link, &((struct caller *)owner)->posts)
        mcp_server_tools_changed(post_of(link)->server);
}

void mcp_end_subscriptions(struct caller *caller)
{
    LIST_EACH(link, &caller->posts) {
        if (!mcp_server_busy(post_of(link)->server))
            timer_start(post_of(link)->closer, 0);
    }
}

static bool open_gateway(struct caller *caller, struct error *error)
{
    struct gateway_options options = {
        .context = &caller->context,
        .request = caller->request,
        .patience_ms = GATEWAY_PATIENCE_MS,
        .may_elicit = caller->grant->may_approve,
        /* Every replica has it; and whoever has the token could approve without the signature. */
        .secret = {(const char *)caller->grant->digest, sizeof caller->grant->digest},
        .on_tools_changed = on_tools_changed,
        .owner = caller,
    };
    caller->gateway = gateway_open(&options, error);
    caller->service->open_gateways += caller->gateway != NULL;
    return caller->gateway;
}

static struct post *new_post(struct visit *visit, struct error *error)
{
    static const struct mcp_outlet outlet = {send_message, send_reply};
    struct caller *caller = visit->caller;
    if (!caller->gateway && !open_gateway(caller, error))
        return NULL;
    AUTO_FREE struct post *post = calloc(1, sizeof *post);
    if (post) {
        post->server = mcp_server_new(
            &(struct mcp_server_options){&gateway_service, caller->gateway, &outlet, post});
        post->closer = post->server ? timer_new(caller->context.loop, close_post, post) : NULL;
    }
    if (!post || !post->closer) {
        mcp_server_free(post ? post->server : NULL);
        error_no_memory(error);
        return NULL;
    }
    post->visit = visit;
    post->service = visit->service;
    post->service->work++;
    post->takes_events = visit_accepts_events(visit);
    post->is_modern =
        mcp_is_modern(mcp_revision_named(visit_header(visit, "MCP-Protocol-Version")));
    list_append(&caller->posts, &post->link);
    return take_pointer(&post);
}

static char *copy_header(const struct visit *visit, const char *name)
{
    struct span value = visit_header(visit, name);
    return value.data ? span_dup(value) : NULL;
}

static void converse(struct visit *visit)
{
    struct error error;
    struct post *post = visit->data = new_post(visit, &error);
    if (!post) {
        visit_fail(visit, &error);
        return;
    }
    visit->on_gone = on_gone;
    AUTO_FREE char *revision = copy_header(visit, "MCP-Protocol-Version");
    AUTO_FREE char *method = copy_header(visit, "Mcp-Method");
    AUTO_FREE char *name = copy_header(visit, "Mcp-Name");
    /* The reply, which ends the visit, may come while the body is still being read. */
    AUTO_BUF struct buf body = visit_take_body(visit);
    bool is_due = mcp_server_receive(post->server, buf_span(&body),
                                     &(struct mcp_routing){revision, method, name});
    /* What is due and yet keeps nobody busy is a subscription, or was cancelled in its own batch.
     */
    bool listens = post->is_modern && post->takes_events && !post->service->is_draining;
    if (!is_due || (!mcp_server_busy(post->server) && !listens))
        timer_start(post->closer, 0);
}

static bool takes_a_worker(struct span message)
{
    return scan_is(scan_member(message, "method"), "tools/call") &&
           !scan_is(scan_member(scan_member(message, "params"), "name"), "search");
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

void route_mcp(struct visit *visit)
{
    size_t runs = count_runs(buf_span(&visit->body));
    size_t most = admission_largest_ticket(&visit->service->admission);
    if (runs > most)
        visit_refuse(visit, 400, "a batch may start %zu runs at most", most);
    else if (runs)
        visit_await_turn(visit, runs, converse);
    else
        converse(visit);
}

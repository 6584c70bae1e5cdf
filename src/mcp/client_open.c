/*
 * Finds the server's era, and connects.
 *
 * Over HTTP the modern probe goes first, as the specification says. On stdio the handshake does:
 * some legacy servers exit or hang on any other first message, and silence cannot be told from a
 * slow start. A server that is only modern refuses the handshake, and is then probed.
 * HTTP+SSE comes last, or first if the config names it.
 */
#include "base/emit.h"
#include "base/scan.h"
#include "base/timer.h"
#include "mcp/client_internal.h"

enum {
    HANDSHAKE_MS = 180000, /* `npx` or `docker run` may have to download the server first */
    PROBE_MS = 10000,      /* for the probe, while the handshake is yet to be tried */
    MAX_ATTEMPTS = 8,
    MAX_RENEWALS = 2,
    FIRST_MAX_MESSAGE = 32 * 1024 * 1024,
};

static void initialize(struct mcp_client *client);
static void discover(struct mcp_client *client);
static void subscribe(struct mcp_client *client);

static void on_closed(void *owner, const struct mcp_failure *failure)
{
    const struct mcp_client *client = owner;
    const struct mcp_opening *opening = &client->opening;
    struct mcp_failure first = {MCP_REFUSED, buf_text(&opening->summary),
                                buf_span(&opening->detail),
                                .retry_after_ms = failure->retry_after_ms};
    bool first_says_more = opening->summary.size && failure->fault != MCP_DENIED;
    mcp_report_failure(client, first_says_more ? first : *failure, client->observer->on_closed,
                       client->owner);
}

static void keep_failure(struct mcp_opening *opening, const struct mcp_failure *failure)
{
    if (opening->summary.size)
        return;
    buf_append_text(&opening->summary, failure->summary);
    buf_append(&opening->detail, failure->detail);
}

static void forget_failure(struct mcp_opening *opening)
{
    buf_free(&opening->summary);
    buf_free(&opening->detail);
}

static void become_ready(void *owner)
{
    struct mcp_client *client = owner;
    forget_failure(&client->opening);
    client->ready = client->was_ready = true;
    client->observer->on_ready(client->owner);
}

static void attempt(struct mcp_client *client, const struct mcp_query *query,
                    const struct mcp_reply_handler *handler)
{
    struct error error;
    if (++client->opening.attempts > MAX_ATTEMPTS)
        error_set(&error, "it keeps redirecting us, or refusing the revisions that it offers");
    else if (mcp_client_ask(client, query, handler, client, &error))
        return;
    on_closed(client, &(struct mcp_failure){MCP_UNREACHABLE, error.message});
}

/* The newest revision that we know in a list of names, up to `most`. */
static enum mcp_revision newest_in(struct span list, enum mcp_revision most)
{
    enum mcp_revision newest = MCP_REVISION_UNKNOWN;
    struct span name;
    for (struct scan_cursor names = scan_enter(list); scan_next_item(&names, &name);) {
        enum mcp_revision revision = mcp_revision_read(name);
        if (revision > newest && revision <= most)
            newest = revision;
    }
    return newest;
}

static struct span supported_by(const struct mcp_failure *failure)
{
    return scan_member(scan_member(failure->error, "data"), "supported");
}

static struct span capability_of(const struct mcp_client *client, const char *name)
{
    return scan_member(scan_member(buf_span(&client->introduction), "capabilities"), name);
}

bool mcp_client_offers(const struct mcp_client *client, const char *capability)
{
    return capability_of(client, capability).data != NULL;
}

/* The server's description goes first, since its instructions rarely say what it is. */
void mcp_client_append_instructions(const struct mcp_client *client, struct buf *out)
{
    struct span result = buf_span(&client->introduction), info = scan_member(result, "serverInfo");
    if (!info.data)
        info = scan_member(scan_member(result, "_meta"), MCP_META_SERVER);
    if (scan_string(scan_member(info, "description"), out) ||
        scan_string(scan_member(info, "title"), out))
        buf_append_text(out, "\n\n");
    scan_string(scan_member(result, "instructions"), out);
}

static void keep_introduction(struct mcp_client *client, struct span result)
{
    buf_free(&client->introduction);
    buf_append(&client->introduction, result);
}

static bool fall_back_to_sse(struct mcp_client *client, const struct mcp_failure *failure)
{
    struct error ignored;
    if (client->opening.fell_back ||
        (failure->status != 400 && failure->status != 404 && failure->status != 405))
        return false;
    client->opening.fell_back = true;
    return client->transport->ops->try_sse(client->transport, &ignored);
}

static void on_endpoint(void *owner)
{
    struct mcp_client *client = owner;
    client->opening.tries_sse_first = false;
    client->opening.discovered = client->opening.fell_back = true;
    forget_failure(&client->opening);
    initialize(client);
}

static void on_handshake_failure(void *owner, const struct mcp_failure *failure)
{
    struct mcp_client *client = owner;
    struct mcp_opening *opening = &client->opening;
    enum mcp_revision older = newest_in(supported_by(failure), opening->offered - 1);
    if (older)
        opening->offered = older;
    if (older || failure->fault == MCP_RESEND) {
        initialize(client);
        return;
    }
    keep_failure(opening, failure);
    if (failure->fault == MCP_REFUSED && client->era == MCP_DETECT_ERA && !opening->discovered)
        discover(client);
    else if (!fall_back_to_sse(client, failure))
        on_closed(client, failure);
}

static void on_handshake(void *owner, struct span result)
{
    struct mcp_client *client = owner;
    struct span name = scan_member(result, "protocolVersion");
    /* The draft before the first revision does not differ from it in what we use. */
    enum mcp_revision revision =
        scan_is(name, "2024-10-07") ? MCP_2024_11_05 : mcp_revision_read(name);
    if (!revision || mcp_is_modern(revision)) {
        on_handshake_failure(
            client,
            &(struct mcp_failure){MCP_REFUSED, "it speaks no revision of MCP that we know", name});
        return;
    }
    client->revision = revision;
    keep_introduction(client, result);
    mcp_client_notify(client, "notifications/initialized", NULL);
    /* Over HTTP a request could overtake that, so the transport first reports its delivery. */
    if (!client->transport->remote)
        become_ready(client);
}

static void initialize(struct mcp_client *client)
{
    static const struct mcp_reply_handler handler = {on_handshake, on_handshake_failure};
    AUTO_BUF struct buf members = {0};
    emit_text_field(&members, "protocolVersion", mcp_revision_name(client->opening.offered));
    mcp_client_declare(client, false, &members, "capabilities");
    emit_json_field(&members, "clientInfo", MCP_IDENTITY);
    client->revision = MCP_REVISION_UNKNOWN;
    client->opening.initialized = true;
    attempt(client,
            &(struct mcp_query){"initialize", buf_span(&members), .timeout_ms = HANDSHAKE_MS},
            &handler);
}

static bool may_turn_to_handshake(const struct mcp_client *client)
{
    return client->era == MCP_DETECT_ERA && !client->opening.initialized;
}

static void on_probe_failure(void *owner, const struct mcp_failure *failure)
{
    struct mcp_client *client = owner;
    /* Silence may have been a slow start, so the probe is still worth another try. */
    client->opening.discovered = failure->fault != MCP_SILENT;
    /*
     * A gateway may deny only the methods that it does not know. But if the handshake fails too,
     * the denial is the likelier cause.
     */
    if (failure->fault == MCP_DENIED)
        keep_failure(&client->opening, failure);
    if (failure->fault == MCP_RESEND || mcp_is_modern(newest_in(supported_by(failure), MCP_NEWEST)))
        discover(client);
    else if (failure->fault != MCP_UNREACHABLE && failure->retry_after_ms <= 0 &&
             may_turn_to_handshake(client))
        initialize(client);
    else
        on_closed(client, failure);
}

static void on_discovery(void *owner, struct span result)
{
    struct mcp_client *client = owner;
    struct span offered = scan_member(result, "supportedVersions");
    client->revision = newest_in(offered, MCP_NEWEST);
    if (!mcp_is_modern(client->revision)) {
        on_probe_failure(client, &(struct mcp_failure){MCP_REFUSED,
                                                       "it offers no modern revision that we know",
                                                       offered});
        return;
    }
    keep_introduction(client, result);
    if (scan_is_true(scan_member(capability_of(client, "tools"), "listChanged")))
        subscribe(client);
    become_ready(client);
}

static void discover(struct mcp_client *client)
{
    static const struct mcp_reply_handler handler = {on_discovery, on_probe_failure};
    double timeout_ms = may_turn_to_handshake(client) ? PROBE_MS : HANDSHAKE_MS;
    client->revision = MCP_NEWEST;
    attempt(client, &(struct mcp_query){"server/discover", .timeout_ms = timeout_ms}, &handler);
}

/* The count is never reset, or a server that ends each subscription at once would keep us busy. */
static void on_subscription_end(void *owner, struct span result)
{
    (void)result;
    struct mcp_client *client = owner;
    timer_start(client->timer, mcp_back_off_ms(++client->ended_subscriptions));
}

static void on_subscription_failure(void *client, const struct mcp_failure *failure)
{
    if (failure->fault != MCP_REFUSED)
        on_subscription_end(client, SPAN_NONE);
}

static void subscribe(struct mcp_client *client)
{
    static const struct mcp_reply_handler handler = {on_subscription_end, on_subscription_failure};
    const struct mcp_query query = {"subscriptions/listen",
                                    SPAN("\"notifications\":{\"toolsListChanged\":true}")};
    struct error ignored;
    if (!mcp_client_ask(client, &query, &handler, client, &ignored))
        on_subscription_end(client, SPAN_NONE);
}

static void on_expired(void *owner)
{
    struct mcp_client *client = owner;
    client->ready = false;
    client->opening.attempts = 0;
    if (++client->renewals > MAX_RENEWALS) {
        on_closed(client, &(struct mcp_failure){MCP_LOST, "it forgets each session at once"});
        return;
    }
    client->observer->on_renewing(client->owner);
    if (client->transport)
        initialize(client);
}

static void begin(struct mcp_client *client)
{
    bool probe_first = client->era == MCP_MODERN_ONLY ||
                       (client->era == MCP_DETECT_ERA && client->transport->remote);
    if (probe_first)
        discover(client);
    else
        initialize(client);
}

/* A config often still says "sse" long after its server has moved to Streamable HTTP. */
static void on_transport_closed(void *owner, const struct mcp_failure *failure)
{
    struct mcp_client *client = owner;
    bool may_be_mislabelled = client->opening.tries_sse_first && failure->fault != MCP_UNREACHABLE;
    client->opening.tries_sse_first = false;
    if (may_be_mislabelled && failure->fault == MCP_DENIED)
        keep_failure(&client->opening, failure);
    if (may_be_mislabelled)
        begin(client);
    else
        on_closed(client, failure);
}

static bool try_sse_first(struct mcp_client *client)
{
    struct error ignored;
    client->opening.tries_sse_first = client->transport->prefers_sse &&
                                      client->era != MCP_MODERN_ONLY &&
                                      client->transport->ops->try_sse(client->transport, &ignored);
    return client->opening.tries_sse_first;
}

static void on_timer(void *owner)
{
    struct mcp_client *client = owner;
    if (!client->transport) {
        forget_failure(&client->opening);
        buf_free(&client->introduction);
        timer_free(client->timer);
        free(client);
    } else if (client->ready) {
        subscribe(client);
    } else if (!try_sse_first(client)) {
        begin(client);
    }
}

bool mcp_client_hold(struct mcp_client *client, bool is_held)
{
    if (client->was_ready || (!client->is_held && !timer_running(client->timer)))
        return false;
    client->is_held = is_held;
    if (is_held)
        timer_stop(client->timer);
    else
        timer_start(client->timer, 0);
    return true;
}

struct mcp_client *mcp_client_open(uv_loop_t *loop, struct mcp_transport *transport,
                                   enum mcp_era_choice era, const struct redactor *credentials,
                                   const struct mcp_client_observer *observer, void *owner,
                                   struct error *error)
{
    static const struct mcp_transport_events events = {
        .on_message = mcp_client_on_message,
        .on_failure = mcp_client_on_failure,
        .on_closed = on_transport_closed,
        .on_initialized = become_ready,
        .on_endpoint = on_endpoint,
        .on_expired = on_expired,
    };
    struct mcp_client *client = malloc(sizeof *client);
    struct timer *timer = client ? timer_new(loop, on_timer, client) : NULL;
    if (!timer) {
        free(client);
        transport->ops->close(transport, false);
        error_no_memory(error);
        return NULL;
    }
    *client = (struct mcp_client){
        .loop = loop,
        .transport = transport,
        .observer = observer,
        .credentials = credentials,
        .owner = owner,
        .timer = timer,
        .era = era,
        .opening = {.offered = MCP_NEWEST_LEGACY},
    };
    list_init(&client->pending);
    transport->events = &events;
    transport->owner = client;
    transport->max_message = FIRST_MAX_MESSAGE;
    timer_start(timer, 0);
    return client;
}

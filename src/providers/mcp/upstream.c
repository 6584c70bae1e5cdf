#include "providers/mcp/upstream.h"

#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/scan.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "catalog/observed.h"
#include "config/credentials.h"
#include "oauth/oauth.h"
#include "providers/mcp/explain.h"

enum {
    SLOW_START_MS = 30000,   /* then it counts as down, though it may still come up */
    STABLE_MS = 10000,       /* a connection that lasts this long clears the back-off */
    WORTH_WAITING_MS = 2000, /* a call waits for a reconnection that is due this soon */
    MAX_RETRY_AFTER_MS = 10 * 60 * 1000,
    MAX_ABOUT = 2048,
    MAX_UNASKED_TRIES = 5, /* after these, it is tried only when someone wants it */
};

static struct upstream *upstream_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct upstream, provider);
}

static void disconnect(struct upstream *upstream)
{
    listing_stop(&upstream->listing);
    mcp_client_close(take_pointer(&upstream->client));
    upstream->ping = NULL;
    upstream->unresponsive = false;
    timer_stop(upstream->timer);
    timer_stop(upstream->after_cancel);
    questions_reset(upstream);
    prompts_fail_sent(upstream);
}

static void report_down(struct upstream *upstream, const char *problem)
{
    if (!upstream->provider.is_quiet && strcmp(problem, upstream->provider.problem) != 0)
        log_notice("server \"%s\" is unavailable: %s", upstream->provider.name, problem);
    provider_fail(&upstream->provider, problem);
}

void upstream_fail(struct upstream *upstream, const struct mcp_failure *failure)
{
    AUTO_BUF struct buf problem = {0};
    explain_failure(upstream->config, failure, &problem);
    bool was_up = upstream->provider.state == PROVIDER_UP;
    disconnect(upstream);

    double now = clock_steady_ms();
    if (was_up && now - upstream->connected_at > STABLE_MS)
        upstream->failures = 0;
    double delay = fmax(mcp_back_off_ms(++upstream->failures),
                        fmin(failure->retry_after_ms, MAX_RETRY_AFTER_MS));
    upstream->lacks_sign_in = oauth_needs_sign_in(upstream->provider.oauth);
    upstream->retry_at = now + delay;
    if (upstream->failures <= MAX_UNASKED_TRIES)
        timer_start(upstream->timer, delay);

    report_down(upstream, buf_text(&problem));
    /* Calls that were never sent can wait for a restart, but not for a second one. */
    if (!was_up || delay > WORTH_WAITING_MS)
        upstream_calls_reject_queued(upstream);
    upstream_calls_reject_sent(upstream);
}

void upstream_note_failure(struct upstream *upstream, const struct mcp_failure *failure)
{
    bool is_general = failure->fault == MCP_DENIED || failure->fault == MCP_UNREACHABLE;
    if (is_general && upstream->client && list_empty(&upstream->sent))
        upstream_fail(upstream, failure);
}

void upstream_publish(struct upstream *upstream, struct catalog *catalog)
{
    timer_stop(upstream->timer);
    provider_publish(&upstream->provider, catalog);
    upstream_calls_dispatch(upstream);
}

void upstream_set_about(struct upstream *upstream, struct span instructions)
{
    AUTO_BUF struct buf text = {0};
    config_redact(upstream->config, instructions, &text);
    free(upstream->about);
    upstream->about = text.size ? span_dup(utf8_prefix(buf_span(&text), MAX_ABOUT)) : NULL;
    upstream->provider.about = upstream->about;
}

static void on_ready(void *owner)
{
    struct upstream *upstream = owner;
    AUTO_BUF struct buf instructions = {0};
    mcp_client_append_instructions(upstream->client, &instructions);
    upstream_set_about(upstream, buf_span(&instructions));
    upstream->connected_at = clock_steady_ms();
    upstream->listing.streak = 0;
    listing_start(upstream);
}

static void on_renewing(void *owner)
{
    struct upstream *upstream = owner;
    listing_stop(&upstream->listing);
    questions_reset(upstream);
    provider_restarting(&upstream->provider);
    timer_start(upstream->timer, SLOW_START_MS);
}

static void on_tools_changed(void *upstream)
{
    listing_on_change(upstream);
}

static void on_closed(void *upstream, const struct mcp_failure *failure)
{
    upstream_fail(upstream, failure);
}

static void on_notification(void *owner, const struct jsonrpc_message *notice)
{
    struct upstream *upstream = owner;
    const struct mcp_relay *relay = upstream->questions.relay;
    if (scan_is(notice->method, "notifications/cancelled")) {
        questions_take_cancellation(upstream, scan_member(notice->params, "requestId"));
    } else if (relay && scan_is(notice->method, "notifications/elicitation/complete")) {
        mcp_relay_complete(relay, notice->params);
    } else if (scan_is(notice->method, "notifications/prompts/list_changed")) {
        upstream->prompt_changes++;
        if (upstream->provider.state == PROVIDER_UP && !upstream->provider.refreshing)
            provider_publish(&upstream->provider, NULL);
    }
}

bool upstream_hold_or_begin(struct upstream *upstream)
{
    const struct mcp_relay *relay = upstream->questions.relay;
    bool is_held = relay && !relay->is_introduced;
    if (!upstream->client || !mcp_client_hold(upstream->client, is_held))
        return false;
    if (is_held)
        timer_stop(upstream->timer);
    else
        timer_start(upstream->timer, SLOW_START_MS);
    return !is_held;
}

static struct mcp_transport *open_transport(const struct upstream *upstream, struct error *error)
{
    const struct server_config *server = upstream->server;
    struct mcp_http_options remote = {server->url, (const char *const *)server->headers,
                                      upstream->provider.oauth, server->prefers_sse};
    if (server->url)
        return mcp_http_open(upstream->loop, &remote, error);
    struct process_options options = {
        .argv = (const char *const *)server->argv,
        .environment = (const char *const *)server->environment,
        .folder = server->folder,
    };
    return mcp_stdio_open(upstream->loop, &options, error);
}

static void connect_now(struct upstream *upstream)
{
    static const struct mcp_client_observer observer = {
        .on_ready = on_ready,
        .on_renewing = on_renewing,
        .on_tools_changed = on_tools_changed,
        .on_closed = on_closed,
        .declare = questions_declare,
        .on_request = questions_take_request,
        .on_notification = on_notification,
    };
    struct span pinned = span_of(upstream->server->protocol);
    enum mcp_era_choice era = span_is(pinned, "legacy")   ? MCP_LEGACY_ONLY
                              : span_is(pinned, "modern") ? MCP_MODERN_ONLY
                                                          : MCP_DETECT_ERA;
    struct error error;
    provider_restarting(&upstream->provider);
    struct mcp_transport *transport = open_transport(upstream, &error);
    if (transport)
        upstream->client = mcp_client_open(upstream->loop, transport, era, &upstream->credentials,
                                           &observer, upstream, &error);
    if (upstream->client)
        upstream_hold_or_begin(upstream);
    else
        upstream_fail(upstream, &(struct mcp_failure){MCP_UNREACHABLE, error.message});
}

static void destroy(struct upstream *upstream)
{
    listing_destroy(&upstream->listing);
    oauth_close(upstream->provider.oauth);
    observed_free(upstream->provider.observed);
    timer_free(upstream->timer);
    timer_free(upstream->after_cancel);
    timer_free(upstream->questions.roots_timer);
    buf_free(&upstream->questions.roots);
    admission_destroy(&upstream->admission);
    redactor_free(&upstream->credentials);
    free(upstream->ident);
    free(upstream->about);
    free(upstream);
}

static void on_timer(void *owner)
{
    struct upstream *upstream = owner;
    if (upstream->closed) {
        destroy(upstream);
    } else if (upstream->client) {
        report_down(upstream, "it has not listed its tools within 30 seconds of starting");
        upstream_calls_reject_queued(upstream);
    } else {
        connect_now(upstream);
    }
}

/* A sign-in ends the back-off. On a live connection it may show more tools. */
static void on_signed_in(void *owner)
{
    struct upstream *upstream = owner;
    upstream->lacks_sign_in = false;
    if (upstream->closed)
        return;
    if (!upstream->client) {
        upstream->failures = 0;
        upstream->retry_at = 0;
        timer_start(upstream->timer, 0);
    } else if (upstream->provider.state == PROVIDER_UP) {
        listing_on_change(upstream);
    }
}

static void notice_sign_in(struct upstream *upstream)
{
    if (upstream->lacks_sign_in && !upstream->client &&
        !oauth_needs_sign_in(upstream->provider.oauth))
        on_signed_in(upstream);
}

bool upstream_request_connection(struct upstream *upstream)
{
    notice_sign_in(upstream);
    if (upstream->client || upstream->server->problem)
        return upstream->provider.state != PROVIDER_DOWN;
    double delay = upstream->retry_at - clock_steady_ms();
    if (delay > WORTH_WAITING_MS)
        return false;
    if (!timer_running(upstream->timer))
        timer_start(upstream->timer, delay);
    return true;
}

static void on_pong(void *owner, struct span result)
{
    (void)result;
    ((struct upstream *)owner)->ping = NULL;
}

/* Only silence counts: a server that answers a ping with an error is not stuck. */
static void on_no_pong(void *owner, const struct mcp_failure *failure)
{
    struct upstream *upstream = owner;
    upstream->ping = NULL;
    upstream->unresponsive = failure->fault == MCP_SILENT;
    if (upstream->unresponsive)
        upstream_check_health(upstream);
}

void upstream_check_health(struct upstream *upstream)
{
    static const struct mcp_reply_handler handler = {on_pong, on_no_pong};
    /* Calls that are in flight may be what keeps the server busy, so they end first. */
    if (upstream->unresponsive && list_empty(&upstream->sent)) {
        upstream_fail(upstream, &(struct mcp_failure){MCP_SILENT, "it stopped answering"});
    } else if (!upstream->unresponsive && !upstream->ping &&
               upstream->provider.state == PROVIDER_UP) {
        struct error ignored;
        struct mcp_query query = {mcp_client_is_modern(upstream->client) ? "server/discover"
                                                                         : "ping",
                                  .timeout_ms = (double)upstream->server->ping_timeout_ms};
        upstream->ping = mcp_client_ask(upstream->client, &query, &handler, upstream, &ignored);
    }
}

static void on_cancelled(void *owner)
{
    struct upstream *upstream = owner;
    if (list_empty(&upstream->sent))
        questions_dismiss(upstream);
    upstream_check_health(upstream);
    upstream_calls_dispatch(upstream);
}

void upstream_note_answer(struct upstream *upstream)
{
    mcp_pending_cancel(upstream->ping);
    upstream->ping = NULL;
    upstream->unresponsive = false;
    upstream->failures = 0;
    upstream->listing.streak = 0;
}

static void on_wanted(struct provider *provider)
{
    struct upstream *upstream = upstream_of(provider);
    notice_sign_in(upstream);
    if (provider->state == PROVIDER_UP)
        listing_check_age(upstream);
    else if (!upstream->client && clock_steady_ms() >= upstream->retry_at &&
             upstream_request_connection(upstream))
        provider_restarting(provider);
}

/* A watcher may close it from inside provider_publish, so the memory goes later. */
static void close_upstream(struct provider *provider)
{
    struct upstream *upstream = upstream_of(provider);
    disconnect(upstream);
    list_remove(&upstream->questions.watcher.link);
    timer_stop(upstream->questions.roots_timer);
    provider_destroy(provider);
    upstream->closed = true;
    timer_start(upstream->timer, 0);
}

struct upstream *upstream_find(struct provider *provider)
{
    return provider->ops->close == close_upstream ? upstream_of(provider) : NULL;
}

/* The server's learned types. Its variables and headers do not count, as they hold its tokens. */
static struct observed *open_observed(uv_loop_t *loop, const struct server_config *server)
{
    AUTO_BUF struct buf identity = {0};
    buf_printf(&identity, "%s\n%s", server->name, server->url ? server->url : server->folder);
    for (char *const *argument = server->argv; *argument; argument++)
        buf_printf(&identity, "\n%s", *argument);
    return identity.failed ? NULL : observed_new(loop, buf_span(&identity));
}

static bool open_oauth(struct upstream *upstream, struct error *error)
{
    const struct server_config *server = upstream->server;
    struct oauth_options options = {
        .name = server->name,
        .url = server->url,
        .settings = span_of(server->oauth),
        .config_path = upstream->config->path,
        .is_mcp = true,
        .credentials = &upstream->credentials,
        .on_signed_in = on_signed_in,
        .owner = upstream,
    };
    return !server->oauth ||
           (upstream->provider.oauth = oauth_open(upstream->loop, &options, error));
}

struct provider *mcp_provider_open(uv_loop_t *loop, const struct config *config,
                                   const struct server_config *server, const char *ident,
                                   struct error *error)
{
    static const struct provider_ops ops = {upstream_calls_start, upstream_calls_cancel, on_wanted,
                                            close_upstream, .run_state_size = DIGEST_SIZE};
    struct upstream *upstream = malloc(sizeof *upstream);
    if (!upstream) {
        error_no_memory(error);
        return NULL;
    }
    *upstream = (struct upstream){
        .provider = {.ops = &ops,
                     .exposure = EXPOSE_IN_SDK,
                     .name = server->name,
                     .gives_content = true,
                     .input_check = server->check_input ? CHECK_KEYS_AND_TYPES : CHECK_NOTHING},
        .loop = loop,
        .config = config,
        .server = server,
        .ident = strdup(ident),
        .timer = timer_new(loop, on_timer, upstream),
        .after_cancel = timer_new(loop, on_cancelled, upstream),
    };
    upstream->provider.ident = upstream->ident;
    upstream->provider.observed = open_observed(loop, server);
    provider_init(&upstream->provider);
    credentials_add_server(&upstream->credentials, server);
    list_init(&upstream->prompt_parts);
    if (!upstream_calls_init(upstream) || !questions_init(upstream) || !upstream->ident ||
        !upstream->timer || !upstream->after_cancel || !open_oauth(upstream, error) ||
        upstream->credentials.patterns.failed || !listing_init(upstream)) {
        destroy(upstream);
        error_no_memory(error);
        return NULL;
    }
    if (server->problem)
        report_down(upstream, server->problem);
    else
        connect_now(upstream);
    return &upstream->provider;
}

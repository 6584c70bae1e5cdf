#include "front/gateway/gateway.h"

#include "base/scan.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "catalog/lookup.h"
#include "front/gateway/listing.h"
#include "front/gateway/reply.h"
#include "front/gateway/runs.h"
#include "providers/mcp/direct.h"
#include "providers/mcp/mcp.h"
#include "providers/mcp/prompts.h"
#include "run/grants.h"

#define LIST_TIMEOUTS ((struct api_timeouts){.most_ms = 3000, .straggler_ms = 3000})
#define HANDSHAKE_TIMEOUTS ((struct api_timeouts){.most_ms = 2000, .straggler_ms = 2000})
#define PROMPT_TIMEOUTS \
    ((struct api_timeouts){.most_ms = 10000, .straggler_ms = 3000, .needs_fresh = true})
#define NO_WAIT ((struct api_timeouts){0})
/* Servers that come up together are announced together. */
#define CHANGE_DELAY_MS 100

static const char *const own_tools[] = {"search", "execute", "resume", NULL};

struct gateway_watcher {
    struct provider_watcher watcher;
    struct gateway *gateway;
};

struct gateway {
    struct gateway_options options;
    struct gateway_runs runs;
    struct grant_set connection_grants;

    struct timer *change_timer;       /* gathers changes to the providers */
    uint64_t listing_hash;            /* of the last `tools/list` that was given or announced */
    uint64_t prompts_hash;            /* the same for prompts; 0 until they are listed */
    struct gateway_watcher *watchers; /* one for each provider, or NULL */

    struct timer *reload_timer;
    size_t query_count; /* of catalog queries, which may be watching providers */
};

/* A request that is answered from the catalogs, and so may have to wait for a server. */
struct catalog_query {
    struct gateway *gateway;
    struct mcp_request *request;
    struct api_wait *wait;
    void (*answer)(const struct catalog_query *query);
    struct buf text;      /* the words of a search, or the name of a direct tool */
    struct buf arguments; /* JSON: of that tool, or of `prompts/get` */
    size_t limit;         /* of a search */
};

static struct direct direct_of(const struct gateway *gateway)
{
    const struct service_client *client = &gateway->options.client;
    return (struct direct){client->service->supervisor->config->direct, &client->defaults,
                           own_tools};
}

static void make_listing(const struct gateway *gateway, struct buf *listing)
{
    struct error error;
    AUTO_VIEW struct view view = {0};
    listing->failed = !api_view(&gateway->options.client.defaults, &view, &error);
    buf_append_text(listing, "{\"tools\":[");
    listing_append(listing, &view, &gateway->options.client.defaults.regional);
    struct direct direct = direct_of(gateway);
    direct_append_tools(listing, &direct);
    buf_append_text(listing, "]}");
    /* A client that has the listing will search next. */
    for (size_t at = 0; at < view.count; at++)
        if (view.namespaces[at].catalog)
            catalog_index_ahead(view.namespaces[at].catalog, gateway->options.client.service->loop);
}

static void free_catalog_query(struct catalog_query *query)
{
    query->gateway->query_count--;
    buf_free(&query->text);
    buf_free(&query->arguments);
    free(query);
}

static void cancel_catalog_query(void *data)
{
    struct catalog_query *query = data;
    api_wait_cancel(query->wait);
    free_catalog_query(query);
}

static void answer_list(const struct catalog_query *query)
{
    AUTO_BUF struct buf listing = {0};
    make_listing(query->gateway, &listing);
    query->gateway->listing_hash = span_hash(buf_span(&listing));
    reply_with(query->request, &listing);
}

static void answer_search(const struct catalog_query *query)
{
    struct error error;
    AUTO_VIEW struct view view = {0};
    AUTO_BUF struct buf text = {0};
    text.failed = !api_view(&query->gateway->options.client.defaults, &view, &error);
    lookup_search(&text, &view, buf_span(&query->text), query->limit);
    reply_text(query->request, &text);
}

static void answer_introduction(const struct catalog_query *query)
{
    struct error error;
    AUTO_VIEW struct view view = {0};
    AUTO_BUF struct buf text = {0};
    if (api_view(&query->gateway->options.client.defaults, &view, &error))
        listing_append_instructions(&text, &view);
    mcp_request_introduce(query->request, buf_span(&text));
}

static void answer_prompts(const struct catalog_query *query)
{
    struct gateway *gateway = query->gateway;
    const struct run_request *rights = &gateway->options.client.defaults;
    if (!query->arguments.size)
        gateway->prompts_hash = prompts_fingerprint(rights);
    prompts_serve(query->request, buf_span(&query->arguments), rights);
}

static void answer_direct_call(const struct catalog_query *query)
{
    struct direct direct = direct_of(query->gateway);
    struct span name = buf_span(&query->text);
    AUTO_BUF struct buf program = {0};
    if (direct_write_program(&program, &direct, name))
        gateway_runs_start(&query->gateway->runs, query->request, SERVICE_RUN, buf_span(&program),
                           buf_span(&query->arguments));
    else
        mcp_request_fail(query->request, JSONRPC_INVALID_PARAMS,
                         "Unknown tool: %.*s. The tools are search, execute and resume.",
                         SPAN_ARGS(utf8_prefix(name, 128)));
}

static void on_catalogs_ready(void *owner)
{
    struct catalog_query *query = owner;
    query->answer(query);
    free_catalog_query(query);
}

/* Takes the buffers of `draft`. */
static void start_catalog_query(struct catalog_query draft, struct api_timeouts timeouts)
{
    bool is_whole = !draft.text.failed && !draft.arguments.failed;
    struct catalog_query *query = is_whole ? malloc(sizeof *query) : NULL;
    if (!query) {
        mcp_request_fail(draft.request, JSONRPC_INTERNAL_ERROR, "out of memory");
        buf_free(&draft.text);
        buf_free(&draft.arguments);
        return;
    }
    *query = draft;
    draft.gateway->query_count++;
    mcp_request_on_cancel(draft.request, cancel_catalog_query, query);
    const struct gateway_options *options = &query->gateway->options;
    query->wait = api_wait_start(options->client.service->loop, &options->client.defaults, timeouts,
                                 on_catalogs_ready, query);
    if (!query->wait)
        on_catalogs_ready(query);
}

static void on_provider_change(struct provider_watcher *watcher)
{
    struct gateway *gateway = CONTAINER_OF(watcher, struct gateway_watcher, watcher)->gateway;
    if (!timer_running(gateway->change_timer))
        timer_start(gateway->change_timer, CHANGE_DELAY_MS);
}

/* Without memory for the watchers, the client only misses some notifications. */
static void watch_providers(struct gateway *gateway)
{
    const struct run_request *defaults = &gateway->options.client.defaults;
    for (size_t at = 0; gateway->options.relay && at < defaults->provider_count; at++)
        mcp_provider_attach(defaults->providers[at], gateway->options.relay);
    if (gateway->options.on_list_changed)
        gateway->watchers = calloc(defaults->provider_count + 1, sizeof *gateway->watchers);
    for (size_t at = 0; gateway->watchers && at < defaults->provider_count; at++) {
        gateway->watchers[at] =
            (struct gateway_watcher){{.on_change = on_provider_change}, gateway};
        provider_watch(defaults->providers[at], &gateway->watchers[at].watcher);
    }
}

static void unwatch_providers(struct gateway *gateway)
{
    for (struct gateway_watcher *each = gateway->watchers; each && each->gateway; each++)
        list_remove(&each->watcher.link);
    free(take_pointer(&gateway->watchers));
}

/* Runs on a timer, and before each request, so that an edit holds from the very next call. */
static void follow_config(void *owner)
{
    struct gateway *gateway = owner;
    struct service *service = gateway->options.client.service;
    if (!gateway->options.reload)
        return;
    if (reload_check(gateway->options.reload, service->supervisor)) {
        unwatch_providers(gateway);
        supervisor_update_request(service->supervisor, &gateway->options.client.defaults);
        watch_providers(gateway);
        timer_start(gateway->change_timer, CHANGE_DELAY_MS);
    }
    if (list_empty(&service->requests) && !gateway->query_count)
        supervisor_release_old(service->supervisor);
    timer_start(gateway->reload_timer, RELOAD_POLL_MS);
}

static void list_tools(void *owner, struct mcp_request *request)
{
    follow_config(owner);
    start_catalog_query(
        (struct catalog_query){.gateway = owner, .request = request, .answer = answer_list},
        LIST_TIMEOUTS);
}

static void introduce(void *owner, struct mcp_request *request)
{
    start_catalog_query(
        (struct catalog_query){.gateway = owner, .request = request, .answer = answer_introduction},
        HANDSHAKE_TIMEOUTS);
}

static void serve_prompts(void *owner, struct mcp_request *request, struct span params)
{
    struct catalog_query draft = {.gateway = owner, .request = request, .answer = answer_prompts};
    follow_config(owner);
    buf_append(&draft.arguments, params);
    start_catalog_query(draft, PROMPT_TIMEOUTS);
}

static void search(struct gateway *gateway, struct mcp_request *request, struct span arguments)
{
    struct catalog_query draft = {.gateway = gateway, .request = request, .answer = answer_search};
    if (!lookup_read_limit(scan_member(arguments, "limit"), &draft.limit))
        reply_error(request, "`limit` must be a number, at least 1.");
    else if (!scan_string(scan_member(arguments, "query"), &draft.text))
        reply_error(request, "`query` must be a string.");
    else
        start_catalog_query(draft, API_SEARCH_TIMEOUTS);
}

static void call_directly(struct gateway *gateway, struct mcp_request *request,
                          const struct mcp_tool_call *call)
{
    struct catalog_query draft = {
        .gateway = gateway, .request = request, .answer = answer_direct_call};
    buf_append(&draft.text, call->name);
    scan_compact(call->arguments, &draft.arguments);
    start_catalog_query(draft, direct_of(gateway).patterns ? API_SEARCH_TIMEOUTS : NO_WAIT);
}

static void serve_call(void *owner, struct mcp_request *request, const struct mcp_tool_call *call)
{
    struct gateway *gateway = owner;
    follow_config(gateway);
    bool executes = span_is(call->name, "execute");
    bool is_direct = !executes && !span_is(call->name, "resume");
    if (span_is(call->name, "search"))
        search(gateway, request, call->arguments);
    else if (call->run_id.size || call->state.size || call->answer.size)
        gateway_runs_continue(&gateway->runs, request, call, is_direct);
    else if (is_direct)
        call_directly(gateway, request, call);
    else
        gateway_runs_start(&gateway->runs, request, executes ? SERVICE_RUN : SERVICE_RESUME,
                           call->arguments, SPAN_NONE);
}

const struct mcp_service gateway_service = {
    .list_tools = list_tools,
    .call_tool = serve_call,
    .introduce = introduce,
    .serve_prompts = serve_prompts,
};

static void announce_if_changed(struct gateway *gateway, enum mcp_list list, uint64_t *known,
                                uint64_t hash)
{
    if (hash == *known)
        return;
    *known = hash;
    gateway->options.on_list_changed(gateway->options.owner, list);
}

static void announce_changes(void *owner)
{
    struct gateway *gateway = owner;
    AUTO_BUF struct buf listing = {0};
    make_listing(gateway, &listing);
    announce_if_changed(gateway, MCP_TOOLS, &gateway->listing_hash, span_hash(buf_span(&listing)));
    if (gateway->prompts_hash)
        announce_if_changed(gateway, MCP_PROMPTS, &gateway->prompts_hash,
                            prompts_fingerprint(&gateway->options.client.defaults));
}

struct gateway *gateway_open(const struct gateway_options *options, struct error *error)
{
    uv_loop_t *loop = options->client.service->loop;
    struct gateway *gateway = malloc(sizeof *gateway);
    if (!gateway) {
        error_no_memory(error);
        return NULL;
    }
    *gateway = (struct gateway){.options = *options,
                                .change_timer = timer_new(loop, announce_changes, gateway),
                                .reload_timer = timer_new(loop, follow_config, gateway)};
    struct service_client *client = &gateway->options.client;
    client->front = FRONT_MCP; /* the origin still names the transport */
    client->defaults.approval = APPROVAL_LATER;
    if (options->is_one_connection)
        client->defaults.connection_grants = &gateway->connection_grants;
    if (!((gateway->change_timer && gateway->reload_timer) || error_no_memory(error)) ||
        !gateway_runs_init(&gateway->runs, &gateway->options, error)) {
        timer_free(gateway->change_timer);
        timer_free(gateway->reload_timer);
        free(gateway);
        return NULL;
    }
    watch_providers(gateway);
    follow_config(gateway);
    return gateway;
}

void gateway_close(struct gateway *gateway)
{
    if (!gateway)
        return;
    unwatch_providers(gateway);
    timer_free(gateway->reload_timer);
    timer_free(gateway->change_timer);
    gateway_runs_abort_all(&gateway->runs);
    service_await_idle(gateway->options.client.service);
    grant_set_free(&gateway->connection_grants);
    free(gateway);
}

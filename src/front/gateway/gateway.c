#include "base/members.h"
#include "base/utf8.h"
#include "catalog/lookup.h"
#include "front/gateway/internal.h"
#include "front/gateway/listing.h"
#include "front/gateway/reply.h"
#include "providers/mcp/direct.h"
#include "providers/mcp/mcp.h"
#include "providers/mcp/prompts.h"
#include "run/api.h"

#define LIST_PATIENCE ((struct api_patience){.most_ms = 3000, .straggler_ms = 3000})
#define HANDSHAKE_PATIENCE ((struct api_patience){.most_ms = 2000, .straggler_ms = 2000})
#define PROMPT_PATIENCE \
    ((struct api_patience){.most_ms = 10000, .straggler_ms = 3000, .needs_fresh = true})
#define NO_PATIENCE ((struct api_patience){0})
/* Servers that come up together are announced together. */
#define CHANGE_DELAY_MS 100

static const char *const own_tools[] = {"search", "execute", "resume", NULL};

/* A request that is answered from the catalogs, and so may have to wait for a server. */
struct catalog_query {
    struct gateway *gateway;
    struct mcp_request *request;
    struct api_wait *wait;
    void (*answer)(struct catalog_query *catalog_query);
    struct buf query;     /* the words of a search, or the name of a direct tool */
    struct buf arguments; /* JSON: of that tool, or of `prompts/get` */
    size_t limit;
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

static void free_catalog_query(struct catalog_query *catalog_query)
{
    catalog_query->gateway->query_count--;
    buf_free(&catalog_query->query);
    buf_free(&catalog_query->arguments);
    free(catalog_query);
}

static void cancel_catalog_query(void *data)
{
    struct catalog_query *catalog_query = data;
    api_wait_cancel(catalog_query->wait);
    free_catalog_query(catalog_query);
}

static void answer_list(struct catalog_query *catalog_query)
{
    AUTO_BUF struct buf listing = {0};
    make_listing(catalog_query->gateway, &listing);
    catalog_query->gateway->listing_hash = span_hash(buf_span(&listing));
    reply_with(catalog_query->request, &listing);
}

static void answer_search(struct catalog_query *catalog_query)
{
    struct error error;
    AUTO_VIEW struct view view = {0};
    AUTO_BUF struct buf text = {0};
    text.failed = !api_view(&catalog_query->gateway->options.client.defaults, &view, &error);
    lookup_search(&text, &view, buf_span(&catalog_query->query), catalog_query->limit);
    reply_text(catalog_query->request, &text);
}

static void answer_introduction(struct catalog_query *catalog_query)
{
    struct error error;
    AUTO_VIEW struct view view = {0};
    AUTO_BUF struct buf text = {0};
    if (api_view(&catalog_query->gateway->options.client.defaults, &view, &error))
        listing_append_instructions(&text, &view);
    mcp_request_introduce(catalog_query->request, buf_span(&text));
}

static void answer_prompts(struct catalog_query *catalog_query)
{
    struct gateway *gateway = catalog_query->gateway;
    const struct run_request *rights = &gateway->options.client.defaults;
    if (!catalog_query->arguments.size)
        gateway->prompts_hash = prompts_fingerprint(rights);
    prompts_serve(catalog_query->request, buf_span(&catalog_query->arguments), rights);
}

static void answer_direct_call(struct catalog_query *catalog_query)
{
    struct direct direct = direct_of(catalog_query->gateway);
    struct span name = buf_span(&catalog_query->query);
    AUTO_BUF struct buf program = {0};
    if (direct_write_program(&program, &direct, name))
        gateway_run_start(catalog_query->gateway, catalog_query->request, SERVICE_RUN,
                          buf_span(&program), buf_span(&catalog_query->arguments));
    else
        mcp_request_fail(catalog_query->request, JSONRPC_INVALID_PARAMS,
                         "Unknown tool: %.*s. The tools are search, execute and resume.",
                         SPAN_ARGS(utf8_prefix(name, 128)));
}

static void on_catalogs_ready(void *owner)
{
    struct catalog_query *catalog_query = owner;
    catalog_query->answer(catalog_query);
    free_catalog_query(catalog_query);
}

/* Takes the buffers of `draft`. */
static void start_catalog_query(struct catalog_query draft, struct api_patience patience)
{
    bool is_whole = !draft.query.failed && !draft.arguments.failed;
    struct catalog_query *catalog_query = is_whole ? malloc(sizeof *catalog_query) : NULL;
    if (!catalog_query) {
        mcp_request_fail(draft.request, JSONRPC_INTERNAL_ERROR, "out of memory");
        buf_free(&draft.query);
        buf_free(&draft.arguments);
        return;
    }
    *catalog_query = draft;
    draft.gateway->query_count++;
    mcp_request_on_cancel(draft.request, cancel_catalog_query, catalog_query);
    const struct gateway_options *options = &catalog_query->gateway->options;
    catalog_query->wait = api_wait_start(options->client.service->loop, &options->client.defaults,
                                         patience, on_catalogs_ready, catalog_query);
    if (!catalog_query->wait)
        on_catalogs_ready(catalog_query);
}

static void on_provider_change(struct provider_watcher *watcher)
{
    struct gateway *gateway = CONTAINER_OF(watcher, struct gateway_watcher, watcher)->gateway;
    if (!timer_running(gateway->timer))
        timer_start(gateway->timer, CHANGE_DELAY_MS);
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
        timer_start(gateway->timer, CHANGE_DELAY_MS);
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
        LIST_PATIENCE);
}

static void introduce(void *owner, struct mcp_request *request)
{
    start_catalog_query(
        (struct catalog_query){.gateway = owner, .request = request, .answer = answer_introduction},
        HANDSHAKE_PATIENCE);
}

static void serve_prompts(void *owner, struct mcp_request *request, struct span params)
{
    struct catalog_query draft = {.gateway = owner, .request = request, .answer = answer_prompts};
    follow_config(owner);
    buf_append(&draft.arguments, params);
    start_catalog_query(draft, PROMPT_PATIENCE);
}

static void search(struct gateway *gateway, struct mcp_request *request, struct span arguments)
{
    struct catalog_query draft = {.gateway = gateway, .request = request, .answer = answer_search};
    if (!lookup_read_limit(scan_member(arguments, "limit"), &draft.limit))
        reply_error(request, "`limit` must be a number, at least 1.");
    else if (!scan_string(scan_member(arguments, "query"), &draft.query))
        reply_error(request, "`query` must be a string.");
    else
        start_catalog_query(draft, API_SEARCH_PATIENCE);
}

static void call_directly(struct gateway *gateway, struct mcp_request *request,
                          const struct mcp_tool_call *call)
{
    struct catalog_query draft = {
        .gateway = gateway, .request = request, .answer = answer_direct_call};
    buf_append(&draft.query, call->name);
    scan_compact(call->arguments, &draft.arguments);
    start_catalog_query(draft, direct_of(gateway).patterns ? API_SEARCH_PATIENCE : NO_PATIENCE);
}

static void serve_call(void *owner, struct mcp_request *request, const struct mcp_tool_call *call)
{
    follow_config(owner);
    bool executes = span_is(call->name, "execute");
    bool is_direct = !executes && !span_is(call->name, "resume");
    if (span_is(call->name, "search"))
        search(owner, request, call->arguments);
    else if (call->run_id.size)
        gateway_run_rejoin(owner, request, call->run_id, is_direct);
    else if (call->state.size || call->answer.size)
        gateway_run_continue(owner, request, call, is_direct);
    else if (is_direct)
        call_directly(owner, request, call);
    else
        gateway_run_start(owner, request, executes ? SERVICE_RUN : SERVICE_RESUME, call->arguments,
                          SPAN_NONE);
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
    struct approval_form_key key;
    if (!approval_form_key_make(&key, options->secret, options->client.defaults.tenant, error))
        return NULL;
    uv_loop_t *loop = options->client.service->loop;
    struct gateway *gateway = calloc(1, sizeof *gateway);
    if (!gateway || !(gateway->timer = timer_new(loop, announce_changes, gateway)) ||
        !(gateway->reload_timer = timer_new(loop, follow_config, gateway))) {
        timer_free(gateway ? gateway->timer : NULL);
        free(gateway);
        error_no_memory(error);
        return NULL;
    }
    gateway->options = *options;
    gateway->options.client.front = FRONT_MCP; /* the origin still names the transport */
    gateway->options.client.defaults.approval = APPROVAL_LATER;
    if (options->is_one_connection)
        gateway->options.client.defaults.connection_grants = &gateway->connection_grants;
    gateway->key = key;
    if (options->relay) {
        options->relay->loop = loop;
        options->relay->on_question = gateway_run_offer_question;
        options->relay->owner = gateway;
    }
    list_init(&gateway->runs);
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
    timer_free(gateway->timer);
    gateway_run_abort_all(gateway);
    service_await_idle(gateway->options.client.service);
    grant_set_free(&gateway->connection_grants);
    free(gateway);
}

#include "base/members.h"
#include "base/utf8.h"
#include "catalog/lookup.h"
#include "front/gateway/internal.h"
#include "front/gateway/listing.h"
#include "front/gateway/reply.h"
#include "run/api.h"

#define LIST_PATIENCE ((struct api_patience){.most_ms = 3000, .straggler_ms = 3000})
/* Servers that come up together are announced together. */
#define CHANGE_DELAY_MS 100

/* A `tools/list` or a `search`, which may have to wait for a server. */
struct catalog_query {
    struct cancellable cancellable;
    struct gateway *gateway;
    struct mcp_request *request;
    struct api_wait *wait;
    struct buf query;
    size_t limit;
};

static void make_listing(const struct gateway *gateway, struct buf *listing)
{
    struct error error;
    AUTO_VIEW struct view view = {0};
    listing->failed = !api_view(&gateway->options.client.defaults, &view, &error);
    listing_append(listing, &view, &gateway->options.client.defaults.regional);
    /* A client that has the listing will search next. */
    for (size_t at = 0; at < view.count; at++)
        if (view.namespaces[at].catalog)
            catalog_index_ahead(view.namespaces[at].catalog, gateway->options.client.service->loop);
}

static void free_catalog_query(struct catalog_query *catalog_query)
{
    catalog_query->gateway->query_count--;
    buf_free(&catalog_query->query);
    free(catalog_query);
}

static void cancel_catalog_query(struct cancellable *cancellable)
{
    struct catalog_query *catalog_query =
        CONTAINER_OF(cancellable, struct catalog_query, cancellable);
    api_wait_cancel(catalog_query->wait);
    free_catalog_query(catalog_query);
}

static void answer_list(void *owner)
{
    struct catalog_query *catalog_query = owner;
    AUTO_BUF struct buf listing = {0};
    make_listing(catalog_query->gateway, &listing);
    catalog_query->gateway->listing_hash = span_hash(buf_span(&listing));
    reply_with(catalog_query->request, &listing);
    free_catalog_query(catalog_query);
}

static void answer_search(void *owner)
{
    struct catalog_query *catalog_query = owner;
    struct error error;
    AUTO_VIEW struct view view = {0};
    AUTO_BUF struct buf text = {0};
    text.failed = !api_view(&catalog_query->gateway->options.client.defaults, &view, &error);
    lookup_search(&text, &view, buf_span(&catalog_query->query), catalog_query->limit);
    reply_text(catalog_query->request, &text);
    free_catalog_query(catalog_query);
}

/* Takes the query of `draft`. */
static void start_catalog_query(struct catalog_query draft, struct api_patience patience,
                                void (*answer)(void *owner))
{
    struct catalog_query *catalog_query = malloc(sizeof *catalog_query);
    if (!catalog_query) {
        mcp_request_fail(draft.request, JSONRPC_INTERNAL_ERROR, "out of memory");
        buf_free(&draft.query);
        return;
    }
    *catalog_query = draft;
    draft.gateway->query_count++;
    catalog_query->cancellable.cancel = cancel_catalog_query;
    mcp_request_set_data(catalog_query->request, &catalog_query->cancellable);
    const struct gateway_options *options = &catalog_query->gateway->options;
    catalog_query->wait = api_wait_start(options->client.service->loop, &options->client.defaults,
                                         patience, answer, catalog_query);
    if (!catalog_query->wait)
        answer(catalog_query);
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
    if (gateway->options.on_tools_changed)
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
    start_catalog_query((struct catalog_query){.gateway = owner, .request = request}, LIST_PATIENCE,
                        answer_list);
}

static void search(struct gateway *gateway, struct mcp_request *request, struct span arguments)
{
    struct catalog_query draft = {.gateway = gateway, .request = request};
    struct span query = SPAN_NONE, given_limit = SPAN_NONE;
    MEMBERS_PICK(arguments, MEMBER("query", &query), MEMBER("limit", &given_limit));
    double limit = LOOKUP_DEFAULT_LIMIT;
    if (given_limit.data && (!scan_number(given_limit, &limit) || limit < 1)) {
        reply_error(request, "`limit` must be a number, at least 1.");
    } else if (!scan_string(query, &draft.query)) {
        reply_error(request, "`query` must be a string.");
    } else {
        draft.limit = limit < INT32_MAX ? (size_t)limit : INT32_MAX;
        start_catalog_query(draft, API_SEARCH_PATIENCE, answer_search);
    }
}

static void serve_call(void *owner, struct mcp_request *request, const struct mcp_tool_call *call)
{
    follow_config(owner);
    bool executes = span_is(call->name, "execute");
    if (span_is(call->name, "search"))
        search(owner, request, call->arguments);
    else if (!executes && !span_is(call->name, "resume"))
        mcp_request_fail(request, JSONRPC_INVALID_PARAMS,
                         "Unknown tool: %.*s. The tools are search, execute and resume.",
                         SPAN_ARGS(utf8_prefix(call->name, 128)));
    else if (call->state.size || call->answer.size)
        gateway_run_continue(owner, request, call);
    else
        gateway_run_start(owner, request, executes ? SERVICE_RUN : SERVICE_RESUME, call->arguments);
}

static void cancel(void *owner, struct mcp_request *request)
{
    (void)owner;
    struct cancellable *cancellable = mcp_request_data(request);
    cancellable->cancel(cancellable);
}

const struct mcp_service gateway_service = {
    .list_tools = list_tools,
    .call_tool = serve_call,
    .cancel = cancel,
    .on_answer = gateway_run_take_answer,
};

static void announce_changes(void *owner)
{
    struct gateway *gateway = owner;
    AUTO_BUF struct buf listing = {0};
    make_listing(gateway, &listing);
    uint64_t hash = span_hash(buf_span(&listing));
    if (hash == gateway->listing_hash)
        return;
    gateway->listing_hash = hash;
    gateway->options.on_tools_changed(gateway->options.owner);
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

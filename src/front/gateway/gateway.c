#include "base/scan.h"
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
struct inquiry {
    struct task task;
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
    listing->failed = !api_view(&gateway->options.request, &view, &error);
    listing_append(listing, &view);
    /* A client that has the listing will search next. */
    for (size_t at = 0; at < view.count; at++)
        if (view.namespaces[at].catalog)
            catalog_index_ahead(view.namespaces[at].catalog, gateway->options.context->loop);
}

static void free_inquiry(struct inquiry *inquiry)
{
    buf_free(&inquiry->query);
    free(inquiry);
}

static void cancel_inquiry(struct task *task)
{
    struct inquiry *inquiry = CONTAINER_OF(task, struct inquiry, task);
    api_wait_cancel(inquiry->wait);
    free_inquiry(inquiry);
}

static void answer_list(void *owner)
{
    struct inquiry *inquiry = owner;
    AUTO_BUF struct buf listing = {0};
    make_listing(inquiry->gateway, &listing);
    inquiry->gateway->listing_hash = span_hash(buf_span(&listing));
    reply_with(inquiry->request, &listing);
    free_inquiry(inquiry);
}

static void answer_search(void *owner)
{
    struct inquiry *inquiry = owner;
    struct error error;
    AUTO_VIEW struct view view = {0};
    AUTO_BUF struct buf text = {0};
    text.failed = !api_view(&inquiry->gateway->options.request, &view, &error);
    lookup_search(&text, &view, buf_span(&inquiry->query), inquiry->limit);
    reply_text(inquiry->request, &text);
    free_inquiry(inquiry);
}

/* Takes the query of `draft`. */
static void start_inquiry(struct inquiry draft, struct api_patience patience,
                          void (*answer)(void *owner))
{
    struct inquiry *inquiry = malloc(sizeof *inquiry);
    if (!inquiry) {
        mcp_request_fail(draft.request, JSONRPC_INTERNAL_ERROR, "out of memory");
        buf_free(&draft.query);
        return;
    }
    *inquiry = draft;
    inquiry->task.cancel = cancel_inquiry;
    mcp_request_set_data(inquiry->request, &inquiry->task);
    const struct gateway_options *options = &inquiry->gateway->options;
    inquiry->wait =
        api_wait_start(options->context->loop, &options->request, patience, answer, inquiry);
    if (!inquiry->wait)
        answer(inquiry);
}

static void list_tools(void *owner, struct mcp_request *request)
{
    start_inquiry((struct inquiry){.gateway = owner, .request = request}, LIST_PATIENCE,
                  answer_list);
}

static void search(struct gateway *gateway, struct mcp_request *request, struct span arguments)
{
    struct inquiry draft = {.gateway = gateway, .request = request};
    struct span given_limit = scan_member(arguments, "limit");
    double limit = LOOKUP_DEFAULT_LIMIT;
    if (scan_kind(given_limit) > SCAN_NULL && (!scan_number(given_limit, &limit) || limit < 1)) {
        reply_error(request, "`limit` must be a number, at least 1.");
    } else if (!scan_string(scan_member(arguments, "query"), &draft.query)) {
        reply_error(request, "`query` must be a string.");
    } else {
        draft.limit = limit < INT32_MAX ? (size_t)limit : INT32_MAX;
        start_inquiry(draft, API_SEARCH_PATIENCE, answer_search);
    }
}

static void serve_call(void *owner, struct mcp_request *request, const struct mcp_tool_call *call)
{
    bool executes = span_is(call->name, "execute");
    if (span_is(call->name, "search"))
        search(owner, request, call->arguments);
    else if (!executes && !span_is(call->name, "resume"))
        mcp_request_fail(request, JSONRPC_INVALID_PARAMS,
                         "Unknown tool: %.*s. The tools are search, execute and resume.",
                         SPAN_ARGS(utf8_prefix(call->name, 128)));
    else if (call->state.size || call->answer.size)
        job_continue(owner, request, call);
    else if (executes)
        job_execute(owner, request, call->arguments);
    else
        job_resume(owner, request, call->arguments);
}

static void cancel(void *owner, struct mcp_request *request)
{
    (void)owner;
    struct task *task = mcp_request_data(request);
    task->cancel(task);
}

const struct mcp_service gateway_service = {
    .list_tools = list_tools,
    .call_tool = serve_call,
    .cancel = cancel,
    .on_answer = job_take_answer,
};

static void on_provider_change(struct provider_watcher *watcher)
{
    struct gateway *gateway = CONTAINER_OF(watcher, struct gateway_watcher, watcher)->gateway;
    if (!timer_running(gateway->timer))
        timer_start(gateway->timer, CHANGE_DELAY_MS);
}

static void announce_changes(struct gateway *gateway)
{
    AUTO_BUF struct buf listing = {0};
    make_listing(gateway, &listing);
    uint64_t hash = span_hash(buf_span(&listing));
    if (hash == gateway->listing_hash)
        return;
    gateway->listing_hash = hash;
    gateway->options.on_tools_changed(gateway->options.owner);
}

static void on_timer(void *owner)
{
    struct gateway *gateway = owner;
    void (*on_closed)(void *) = gateway->on_closed;
    if (!on_closed) {
        announce_changes(gateway);
        return;
    }
    void *closer = gateway->options.owner;
    timer_free(gateway->timer);
    grant_set_free(&gateway->connection_grants);
    free(gateway);
    on_closed(closer);
}

struct gateway *gateway_open(const struct gateway_options *options, struct error *error)
{
    struct consent_key key;
    if (!consent_key_make(&key, options->secret, options->request.tenant, error))
        return NULL;
    size_t count = options->request.provider_count;
    struct gateway *gateway = calloc(1, sizeof *gateway + count * sizeof *gateway->watchers);
    if (!gateway || !(gateway->timer = timer_new(options->context->loop, on_timer, gateway))) {
        free(gateway);
        error_no_memory(error);
        return NULL;
    }
    gateway->options = *options;
    gateway->key = key;
    list_init(&gateway->jobs);
    for (size_t at = 0; at < count; at++) {
        struct gateway_watcher *each = &gateway->watchers[at];
        *each = (struct gateway_watcher){{.on_change = on_provider_change}, gateway};
        list_init(&each->watcher.link);
        if (options->on_tools_changed)
            provider_watch(options->request.providers[at], &each->watcher);
    }
    return gateway;
}

void gateway_job_ended(struct gateway *gateway)
{
    if (gateway->on_closed && list_empty(&gateway->jobs))
        timer_start(gateway->timer, 0);
}

void gateway_close(struct gateway *gateway, void (*on_closed)(void *owner))
{
    for (size_t at = 0; at < gateway->options.request.provider_count; at++)
        list_remove(&gateway->watchers[at].watcher.link);
    timer_stop(gateway->timer);
    gateway->on_closed = on_closed;
    job_abort_all(gateway);
    gateway_job_ended(gateway);
}

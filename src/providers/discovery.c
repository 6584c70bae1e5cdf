#include "providers/discovery.h"

#include "base/emit.h"
#include "base/scan.h"
#include "catalog/lookup.h"
#include "run/api.h"

struct discovery {
    struct provider provider;
    uv_loop_t *loop;
    struct results *results;
};

static void answer(void *owner)
{
    struct call *call = owner;
    struct error error;
    AUTO_VIEW struct view view = {0};
    AUTO_BUF struct buf query = {0}, text = {0}, json = {0};
    struct span input = call_input(call).json;
    size_t limit;

    if (!scan_string(scan_member(input, "query"), &query)) {
        call_fail(call, "TypeError", "hutch.%s takes a string", call_tool(call)->name);
        return;
    }
    if (!lookup_read_limit(scan_member(input, "limit"), &limit)) {
        call_fail(call, "TypeError", "the limit of hutch.search must be a whole number above 0");
        return;
    }
    json.failed = !api_view(call_request(call), &view, &error);
    if (strcmp(call_tool(call)->name, "search") == 0) {
        lookup_search_json(&json, &view, buf_span(&query), limit);
    } else {
        lookup_search(&text, &view, buf_span(&query), limit);
        emit_string(&json, buf_span(&text));
    }
    if (json.failed || text.failed)
        call_fail(call, "Error", "out of memory");
    else
        call_resolve(call, (struct value){.json = buf_span(&json)});
}

static bool asks_for_result(const struct call *call)
{
    return strcmp(call_tool(call)->name, "result") == 0;
}

static void start(struct provider *provider, struct call *call)
{
    struct discovery *discovery = CONTAINER_OF(provider, struct discovery, provider);
    if (asks_for_result(call)) {
        results_start_call(discovery->results, call);
        return;
    }
    struct api_wait *wait =
        api_wait_start(discovery->loop, call_request(call), API_SEARCH_PATIENCE, answer, call);
    call_set_data(call, wait);
    if (!wait)
        answer(call);
}

static void cancel(struct provider *provider, struct call *call)
{
    (void)provider;
    if (asks_for_result(call))
        results_cancel_call(call);
    else
        api_wait_cancel(call_data(call));
}

static void close_discovery(struct provider *provider)
{
    provider_destroy(provider);
    free(CONTAINER_OF(provider, struct discovery, provider));
}

static const struct provider_ops ops = {.call = start, .cancel = cancel, .close = close_discovery};

struct provider *discovery_open(uv_loop_t *loop, struct results *results, struct error *error)
{
    struct discovery *discovery = malloc(sizeof *discovery);
    struct catalog *catalog = catalog_new(NAMING_FLAT);
    if (!discovery || !catalog)
        error_no_memory(error);
    if (!discovery || !catalog ||
        !catalog_add(catalog, &(struct tool_spec){.name = SPAN("search"), .flags = TOOL_READ_ONLY},
                     error) ||
        !catalog_add(catalog,
                     &(struct tool_spec){.name = SPAN("describe"), .flags = TOOL_READ_ONLY},
                     error) ||
        !catalog_add(catalog, &(struct tool_spec){.name = SPAN("result"), .flags = TOOL_READ_ONLY},
                     error) ||
        !catalog_seal(catalog, error)) {
        catalog_release(catalog);
        free(discovery);
        return NULL;
    }
    *discovery = (struct discovery){
        .provider = {&ops, EXPOSE_AS_MODULE, .name = DISCOVERY_NAME, .ident = DISCOVERY_NAME,
                     .is_inert = true},
        .loop = loop,
        .results = results,
    };
    provider_init(&discovery->provider);
    provider_publish(&discovery->provider, catalog);
    return &discovery->provider;
}

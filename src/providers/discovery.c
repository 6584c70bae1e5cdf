#include "providers/discovery.h"

#include "base/emit.h"
#include "base/scan.h"
#include "catalog/lookup.h"
#include "providers/module.h"
#include "run/api.h"

struct discovery {
    struct module module;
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

static void start_search(struct module *module, struct call *call)
{
    struct api_wait *wait = api_wait_start(((struct discovery *)module)->loop, call_request(call),
                                           API_SEARCH_TIMEOUTS, answer, call);
    call_set_data(call, wait);
    if (!wait)
        answer(call);
}

static void start_result(struct module *module, struct call *call)
{
    results_start_call(((struct discovery *)module)->results, call);
}

static void cancel(struct provider *provider, struct call *call)
{
    (void)provider;
    if (strcmp(call_tool(call)->name, "result") == 0)
        results_cancel_call(call);
    else
        api_wait_cancel(call_data(call));
}

struct provider *discovery_open(uv_loop_t *loop, struct results *results, struct error *error)
{
    static const struct provider_ops ops = {
        .call = module_dispatch, .cancel = cancel, .close = module_close};
    static const struct module_function functions[] = {
        {"search", start_search, TOOL_READ_ONLY},
        {"describe", start_search, TOOL_READ_ONLY},
        {"result", start_result, TOOL_READ_ONLY},
        {0},
    };
    struct discovery *discovery = module_new(sizeof *discovery, DISCOVERY_NAME, &ops, error);
    if (!discovery)
        return NULL;
    discovery->module.provider.is_inert = true;
    discovery->loop = loop;
    discovery->results = results;
    return module_finish(&discovery->module, true, functions, error);
}

#include "providers/module.h"

#include "base/work_thread.h"

void *module_new(size_t size, const char *name, const struct provider_ops *ops, struct error *error)
{
    struct module *module = calloc(1, size + strlen(name) + 1);
    if (!module) {
        error_no_memory(error);
        return NULL;
    }
    name = memcpy((char *)module + size, name, strlen(name) + 1);
    module->provider =
        (struct provider){.ops = ops, .exposure = EXPOSE_AS_MODULE, .name = name, .ident = name};
    provider_init(&module->provider);
    return module;
}

static bool fill_catalog(struct catalog *catalog, const struct module_function *function,
                         struct error *error)
{
    for (; function->name; function++) {
        struct tool_spec spec = {
            .name = span_of(function->name),
            .description = span_of(function->description),
            .input_schema = span_of(function->input_schema),
            .output_schema = span_of(function->output_schema),
            .flags = function->flags,
        };
        if (!catalog_add(catalog, &spec, error))
            return false;
    }
    return catalog_seal(catalog, error);
}

struct provider *module_finish(struct module *module, bool is_ready,
                               const struct module_function *functions, struct error *error)
{
    struct catalog *catalog = is_ready && !module->about.failed ? catalog_new(NAMING_FLAT) : NULL;
    if (is_ready && !catalog)
        error_no_memory(error);
    if (!catalog || !fill_catalog(catalog, functions, error)) {
        catalog_release(catalog);
        module->provider.ops->close(&module->provider);
        return NULL;
    }
    module->functions = functions;
    module->provider.about = module->about.data;
    provider_publish(&module->provider, catalog);
    return &module->provider;
}

void module_close(struct provider *provider)
{
    struct module *module = CONTAINER_OF(provider, struct module, provider);
    provider_destroy(provider);
    buf_free(&module->about);
    free(module);
}

void module_dispatch(struct provider *provider, struct call *call)
{
    struct module *module = CONTAINER_OF(provider, struct module, provider);
    module->functions[call_tool(call)->position].start(module, call);
}

void module_cancel_work(struct provider *provider, struct call *call)
{
    (void)provider;
    ((struct work_item *)call_data(call))->cancelled = true;
}

void *module_new_record(struct call *call, size_t size)
{
    void *record = calloc(1, size);
    if (record)
        call_set_data(call, record);
    else
        call_fail(call, "Error", "out of memory");
    return record;
}

struct span module_argument(const struct call *call, size_t index)
{
    struct scan_cursor cursor = scan_enter(call_input(call).json);
    struct span argument;
    for (size_t i = 0; scan_next_item(&cursor, &argument); i++)
        if (i == index)
            return argument;
    return SPAN_NONE;
}

void module_reject(struct call *call, const struct error *error)
{
    call_fail(call, error->kind == ERROR_INVALID ? "TypeError" : "Error", "%s: %s",
              call_tool(call)->name, error->message);
}

void module_resolve(struct call *call, const struct buf *json)
{
    if (json->failed)
        call_fail(call, "Error", "%s: out of memory", call_tool(call)->name);
    else
        call_resolve(call, (struct value){.json = buf_span(json)});
}

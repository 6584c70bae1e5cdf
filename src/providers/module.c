#include "providers/module.h"

void *module_new(size_t size, const char *name, const struct provider_ops *ops, struct error *error)
{
    struct module *module = calloc(1, size);
    if (!module) {
        error_no_memory(error);
        return NULL;
    }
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

bool module_publish(struct module *module, const struct module_function *functions,
                    struct error *error)
{
    struct catalog *catalog = module->about.failed ? NULL : catalog_new(NAMING_FLAT);
    if (!catalog)
        return error_no_memory(error);
    if (!fill_catalog(catalog, functions, error)) {
        catalog_release(catalog);
        return false;
    }
    module->functions = functions;
    module->provider.about = module->about.data;
    provider_publish(&module->provider, catalog);
    return true;
}

void module_free(struct module *module)
{
    provider_destroy(&module->provider);
    buf_free(&module->about);
    free(module);
}

struct provider *module_opened(struct module *module, bool ready)
{
    if (ready)
        return &module->provider;
    module->provider.ops->close(&module->provider);
    return NULL;
}

void module_dispatch(struct provider *provider, struct call *call)
{
    struct module *module = CONTAINER_OF(provider, struct module, provider);
    module->functions[call_tool(call)->position].start(module, call);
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

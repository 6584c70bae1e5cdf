/* What the built-in modules have in common: each is a provider made from a table of functions. */
#pragma once

#include <uv.h>

#include "base/members.h"
#include "providers/workspace/workspace.h"
#include "run/provider.h"

struct module;

/* What modules are opened with. It outlives them. */
struct module_context {
    uv_loop_t *loop;
    const struct config *config;
    struct workspace workspace;
    char *artifacts_root; /* NULL without ws:artifacts */
};

/* A table ends with `{0}`. The model's declarations come from the same rows that dispatch. */
struct module_function {
    const char *name;
    void (*start)(struct module *module, struct call *call);
    unsigned flags; /* tool_flag bits */
    const char *description;
    const char *input_schema, *output_schema;
};

/* The first member of each module's own struct. */
struct module {
    struct provider provider;
    const struct module_function *functions;
    struct buf about; /* filled in before module_publish */
};

/* Lets a schema be written as plain JSON. */
#define SCHEMA(...) #__VA_ARGS__

/* A zeroed struct of `size` bytes that starts with a module. `name` is borrowed. */
void *module_new(size_t size, const char *name, const struct provider_ops *ops,
                 struct error *error);
MUST_USE bool module_publish(struct module *module, const struct module_function *functions,
                             struct error *error);
/* For the module's `close`, once it has freed what is its own. */
void module_free(struct module *module);
/* Ends an opening: gives the provider if `ready`, and else closes it and gives NULL. */
struct provider *module_opened(struct module *module, bool ready);

/* The `call` of every module's provider_ops. */
void module_dispatch(struct provider *provider, struct call *call);

/* One argument of a TOOL_POSITIONAL function, or an absent span. */
struct span module_argument(const struct call *call, size_t index);
/* Rejects the call: with a TypeError for an ERROR_INVALID, and with the function's name. */
void module_reject(struct call *call, const struct error *error);
/* Resolves the call with the JSON, unless the buffer has failed. */
void module_resolve(struct call *call, const struct buf *json);

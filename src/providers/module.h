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
    const void *details; /* for a `start` that serves several functions */
};

/* The first member of each module's own struct. */
struct module {
    struct provider provider;
    const struct module_function *functions;
    struct buf about; /* filled in before module_finish */
};

/* Lets a schema be written as plain JSON. */
#define SCHEMA(...) #__VA_ARGS__

/* A zeroed struct of `size` bytes that starts with a module. `name` is copied. */
void *module_new(size_t size, const char *name, const struct provider_ops *ops,
                 struct error *error);
/* Ends an opening: publishes the functions if `is_ready`, and closes the module on a failure. */
struct provider *module_finish(struct module *module, bool is_ready,
                               const struct module_function *functions, struct error *error);
/* The `close` of a module that owns nothing else, and the last step of any other's. */
void module_close(struct provider *provider);

/* The `call` of every module's provider_ops. */
void module_dispatch(struct provider *provider, struct call *call);
/* The `cancel` of a module whose record of a call starts with the work item that serves it. */
void module_cancel_work(struct provider *provider, struct call *call);

/* A zeroed record, which becomes the call's data. NULL, with the call failed, if memory ran out. */
void *module_new_record(struct call *call, size_t size);
/* One argument of a TOOL_POSITIONAL function, or an absent span. */
struct span module_argument(const struct call *call, size_t index);
/* Rejects the call: with a TypeError for an ERROR_INVALID, and with the function's name. */
void module_reject(struct call *call, const struct error *error);
/* Resolves the call with the JSON, unless the buffer has failed. */
void module_resolve(struct call *call, const struct buf *json);

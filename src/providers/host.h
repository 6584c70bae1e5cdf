/*
 * Functions that the embedding program answers. A set groups them into namespaces, each of which
 * is a provider. It is built once, sealed, and then serves any number of runs.
 */
#pragma once

#include "run/run.h"

struct host_set;

/* A function, as its set's owner knows it. */
struct host_function {
    char *name; /* whole: "orders.list" */
    void *data;
    const char *module; /* NULL for a function under `sdk`; else `name` is the export's */
};

/* The set's owner answers the calls, by the rules of `call` and `cancel` in provider_ops. */
struct host_ops {
    void (*call)(void *owner, const struct host_function *function, struct call *call);
    void (*cancel)(void *owner, struct call *call);
};

/* With one reference. NULL if memory ran out. Without `ops`, its functions are TOOL_CLIENT_SIDE. */
struct host_set *host_set_new(const struct host_ops *ops, void *owner);
struct host_set *host_set_retain(struct host_set *set);
/* A run's reference may go in its `on_done`: the run does not touch these providers again. */
void host_set_release(struct host_set *set);

/*
 * Adds `sdk.<name>`: the name's first segment is its namespace. `options` is absent, or a valid
 * JSON object: {description, input, output, approval, durable, readOnly, positional, clone}.
 */
MUST_USE bool host_set_add(struct host_set *set, struct span name, struct span options, void *data,
                           struct error *error);
/*
 * Adds the functions of a valid JSON value, then seals and checks. The value is an array of names,
 * an array of options with a `name`, or an object of options by name.
 */
MUST_USE bool host_set_read(struct host_set *set, struct span list, struct error *error);

/*
 * As host_set_read, for modules: from `[{name, description?, functions}]`. A name is `ws:` and a
 * word, for guests to import, or `fetch`, to answer the global of that name.
 */
MUST_USE bool host_set_read_modules(struct host_set *set, struct span list, struct error *error);

/* For protocols whose names are any text. A set holds these or dotted names, never both. */
struct host_place {
    struct span space, ident; /* the namespace's own name, and what a guest calls it */
    struct span name;         /* the function's whole name */
    bool replaces_global;     /* as in struct provider */
};

MUST_USE bool host_set_add_flat(struct host_set *set, const struct host_place *place,
                                const struct tool_spec *spec, struct error *error);

/* Nothing may be added afterwards. Of two functions with one name, the first is kept. */
MUST_USE bool host_set_seal(struct host_set *set, struct error *error);
/* Refuses a sealed set in which a name was given twice. */
MUST_USE bool host_set_check(const struct host_set *set, struct error *error);

/*
 * Adds a sealed set's namespaces to a request's providers. Returns the longer list, for the caller
 * to free once the request is done with, or NULL: a namespace that is taken is an ERROR_INVALID.
 */
struct provider **host_set_offer(const struct host_set *set, struct run_request *request,
                                 struct error *error);

/* Emits the member `names`: each function's name by its `fn`, where the two differ. */
void host_set_emit_names(struct buf *out, const struct host_set *set);

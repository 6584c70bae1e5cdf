/*
 * The run's own table of functions, which is all that its guest can reach. Each provider is a
 * namespace, whose rows are added when the guest first uses it. The guest learns a row's index only
 * from the namespace's list, and a denied function gets no row at all.
 */
#pragma once

#include "run/internal.h"
#include "run/journal/entry.h"

struct function {
    struct provider *provider;
    uint32_t namespace; /* the provider's index in the run's request */
    const struct tool *tool;
    bool is_gated;
    bool is_absent; /* the guest was given it before a resume, and it has gone since */
};

/*
 * A namespace for each of the request's providers, but for those that `policy` hides. That may be
 * NULL. The request then points to the table's own list of providers. NULL if memory ran out.
 */
struct functions *functions_new(struct run *run, const struct policy *policy);
void functions_free(struct functions *functions);

/* NULL if the guest was given no such row. It moves when rows are added. */
const struct function *functions_get(const struct functions *functions, uint32_t index);
/* The rows of a namespace. False if it has yet to be opened. */
bool functions_of(const struct functions *functions, uint32_t namespace,
                  const struct function **rows, size_t *count);
/* The row that an ENTRY_CALL names, or NULL. */
const struct function *functions_find(const struct functions *functions, const struct entry *call);
bool function_is_called_by(const struct function *function, const struct entry *call);

/* Appends the namespaces, for a new worker. With `with_lists`, the small lists go along. */
void functions_emit_namespaces(struct functions *functions, bool with_lists, struct buf *out);
/* Whether the namespace exists, and the present worker lacks its list. */
bool functions_may_list(const struct functions *functions, uint32_t namespace);
/* Opens the namespace once its provider has a catalog, and sends the worker a list or an error. */
void functions_request_list(struct run *run, uint32_t namespace);
/* Sends the list of a namespace that is open. False if it is not. */
bool functions_send_list(struct functions *functions, uint32_t namespace);

/* Sends the worker the input schema of that row. */
void functions_send_schema(struct functions *functions, uint32_t index);
/* Sends the worker a package's code, once that row's provider has loaded it. `json` is valid. */
void functions_request_code(struct functions *functions, uint32_t index, struct span json);
void functions_cancel_code(struct functions *functions);

/* For a stored run: opens a namespace with no rows, to which functions_add adds them in one go. */
void functions_open(struct functions *functions, uint32_t namespace);
/* False if memory ran out. */
bool functions_add(struct functions *functions, const struct function *function);

/* See call_run_state. */
void *functions_provider_state(struct functions *functions, uint32_t namespace);

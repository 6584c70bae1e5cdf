/* The functions that a client declares, and answers itself when a run is pending on them. */
#pragma once

#include "providers/host.h"

/* `{0}` has none. */
struct client_functions {
    struct host_set *set;
    struct provider **providers; /* the request's list */
    size_t first;                /* in it, of the set's own */
};

/*
 * Adds them to the request. `json` is valid: absent or null, an array of names or of options with a
 * `name`, or an object of options by name. A namespace that is configured is an ERROR_INVALID.
 */
MUST_USE bool client_functions_offer(struct client_functions *functions, struct span json,
                                     struct run_request *request, struct error *error);
void client_functions_free(struct client_functions *functions);

/* The member `names`: each function's own name by its `fn`, for those where the two differ. */
void client_functions_emit_names(struct buf *out, const struct client_functions *functions);

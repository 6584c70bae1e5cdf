/* The options of one run as an embedding program gives them, for `hutch rpc` and libhutch alike. */
#pragma once

#include "run/run.h"

/* What a request borrows, once it has read its options. `{0}` at first. */
struct run_options {
    char retry_of[RUN_ID_SIZE];
};

/*
 * Applies `caps`, `approval`, `retryOf`, `keep`, `clone` and `freeze` from a valid JSON object.
 * Any other key is refused, unless it is in `others`, which ends with NULL.
 */
MUST_USE bool run_options_read(struct run_options *options, struct run_request *request,
                               struct span json, const char *const *others, struct error *error);

/* Finds the name that a misspelt one was meant to be. */
#pragma once

#include "base/span.h"

/* The edits between two names, a swap of neighbours being one. Letter case, - and _ are free. */
size_t nearest_distance(struct span a, struct span b);
/* The closest of `names`, which ends with NULL. NULL if none is close enough to suggest. */
const char *nearest_name(struct span name, const char *const *names);

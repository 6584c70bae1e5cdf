/* Finds the name that a misspelt one was meant to be. */
#pragma once

#include "base/span.h"

/*
 * The edit distance, in which a swap of neighbours is one edit. Letter case, - and _ are ignored.
 */
size_t nearest_distance(struct span a, struct span b);
/* The closest of `names`, which ends with NULL. NULL if none is close enough to suggest. */
const char *nearest_name(struct span name, const char *const *names);

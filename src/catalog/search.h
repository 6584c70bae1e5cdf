/* Ranks the functions of a view for a query in plain words. docs/catalog.md says how. */
#pragma once

#include "catalog/view.h"

#define SEARCH_MAX_LIMIT 50

#define SEARCH_MAX_CLOSEST 3

/* Where else to look, when even the best match has at most half of the query's words. */
struct search_hint {
    const struct view_namespace *closest[SEARCH_MAX_CLOSEST]; /* best first, then NULL */
};

/*
 * Adds the best matches, best first, to an empty selection. Any that the query names come first.
 * The hint is empty if the best match is a good one.
 */
struct search_hint search_rank(const struct view *view, struct span query, size_t limit,
                               struct selection *found);

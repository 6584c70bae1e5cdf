/* Ranks the functions of a view for a query in plain words. docs/catalog.md says how. */
#pragma once

#include "catalog/view.h"

#define SEARCH_MAX_LIMIT 50

/* Adds the best matches, best first, to an empty selection. Any that the query names come first. */
void search_rank(const struct view *view, struct span query, size_t limit, struct selection *found);

/* The text of search results and overviews for a model, within a size limit, for every front. */
#pragma once

#include "catalog/view.h"

#define LOOKUP_DEFAULT_LIMIT 6
#define LOOKUP_MAX_BYTES 24000

/*
 * Appends declarations of the best matches. The name of a function gives it in full, that of a
 * namespace lists its functions, and an empty query lists the namespaces.
 */
void lookup_search(struct buf *out, const struct view *view, struct span query, size_t limit);

/* Appends `[{"name", "fn", "description"}]`, best first. */
void lookup_search_json(struct buf *out, const struct view *view, struct span query, size_t limit);

/*
 * Appends every declaration if they fit, and returns true; else an index of the namespaces. As a
 * JSON string, the text has at most `size` bytes.
 */
bool lookup_overview(struct buf *out, const struct view *view, size_t size);
/* Appends only the index: a line for each namespace, with its main functions and its purpose. */
void lookup_index(struct buf *out, const struct view *view, size_t size);

/* Reads how many matches are wanted: a number from 1, in quotes or not; absent for the default. */
MUST_USE bool lookup_read_limit(struct span json, size_t *limit);

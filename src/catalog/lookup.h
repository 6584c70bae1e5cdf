/* What a model is told of a view, within a budget: the same on every front. */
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

/* Gathers the items of a list that a server gives in pages. */
#pragma once

#include "base/buf.h"

/* Starts as `{0}`. The owner frees `items`. */
struct mcp_pages {
    struct buf items; /* compact JSON values with commas between them */
    unsigned count;
    uint64_t last_cursor; /* a hash */
};

/*
 * Adds the objects in the member `key` of a result. If there is a further page, and the list is
 * still within bounds, appends the member that asks for it to `params` and returns true.
 */
bool mcp_pages_add(struct mcp_pages *pages, struct span result, const char *key,
                   struct buf *params);

/* Follows the cursors of a list that a server gives in pages. */
#pragma once

#include "base/buf.h"
#include "base/texts.h"

/* Starts as `{0}`. The owner frees `cursors`. */
struct mcp_pages {
    struct texts cursors; /* those that have been followed, as JSON */
    size_t size;          /* of the pages so far */
    /* Why the list ended before its last page, if it did. */
    bool repeats, is_too_long;
};

/* If another page follows this result, appends the member that asks for it, and returns true. */
bool mcp_pages_next(struct mcp_pages *pages, struct span result, struct buf *params);

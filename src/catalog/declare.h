/* TypeScript declarations for the functions of a view. */
#pragma once

#include "catalog/view.h"

/* From the longest text to the shortest. */
enum detail {
    DETAIL_FULL,
    DETAIL_BRIEF,   /* descriptions are cut short, and results have none */
    DETAIL_SHALLOW, /* as DETAIL_BRIEF, with only the outer properties of results */
    DETAIL_BARE,    /* one sentence for each function, and none for its properties */
    DETAIL_OUTLINE, /* as DETAIL_BARE, with only the outermost properties */
    DETAIL_COUNT,
};

/* Appends a whole .d.ts file. `warnings` may be NULL; it gets a line for each faulty schema. */
void declare_view(struct buf *out, const struct view *view, struct buf *warnings);

/* Appends these functions alone, in their order as far as their namespaces allow. */
void declare_selection(struct buf *out, const struct view *view, const struct selection *selection,
                       enum detail detail);

/* Appends a comment line for each namespace that cannot be used, up to `most` of them. */
void declare_problems(struct buf *out, const struct view *view, size_t most);

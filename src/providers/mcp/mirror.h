/*
 * Tells the content blocks that only repeat a result's `structuredContent` from those that add to
 * it. A block is a mirror if it, its text, or the JSON that its text spells equals that value or a
 * part near its top. Servers write the two with different encoders, so key order, escapes, the
 * spelling of numbers and null members do not count.
 */
#pragma once

#include "base/buf.h"

/* Set `structured`, which must be valid JSON, and leave the rest zero. */
struct mirror {
    struct span structured;
    struct buf hashes; /* sorted, of its parts; made on first need */
    size_t blocks_seen;
};

/* False also if memory ran out, so that no block is lost. */
bool mirror_has_block(struct mirror *mirror, struct span block);
void mirror_free(struct mirror *mirror);

#include "mcp/pages.h"

#include "base/emit.h"
#include "base/scan.h"

#define MAX_PAGES 1000
#define MAX_BYTES (32 * MIB)

bool mcp_pages_add(struct mcp_pages *pages, struct span result, const char *key, struct buf *params)
{
    struct span item, list = scan_member(result, key), cursor = scan_member(result, "nextCursor");
    for (struct scan_cursor at = scan_enter(list); scan_next_item(&at, &item);) {
        if (scan_kind(item) != SCAN_OBJECT)
            continue;
        buf_append_text(&pages->items, pages->items.size ? "," : "");
        scan_compact(item, &pages->items);
    }
    bool goes_on = scan_kind(cursor) == SCAN_STRING && span_hash(cursor) != pages->last_cursor &&
                   ++pages->count < MAX_PAGES && pages->items.size < MAX_BYTES;
    pages->last_cursor = goes_on ? span_hash(cursor) : 0;
    if (goes_on)
        emit_json_field(params, "cursor", cursor);
    return goes_on;
}

#include "mcp/pages.h"

#include "base/emit.h"
#include "base/scan.h"

#define MAX_PAGES 1000
#define MAX_BYTES (32 * MIB)
#define MAX_CURSOR (16 * KIB)

bool mcp_pages_next(struct mcp_pages *pages, struct span result, struct buf *params)
{
    /* An empty string is a cursor like any other. */
    struct span cursor = scan_member(result, "nextCursor");
    if (scan_kind(cursor) != SCAN_STRING && scan_kind(cursor) != SCAN_NUMBER)
        return false;
    pages->size += result.size;
    pages->repeats = texts_contain(&pages->cursors, cursor);
    pages->is_too_long = pages->cursors.count + 1 >= MAX_PAGES || pages->size > MAX_BYTES ||
                         cursor.size > MAX_CURSOR || pages->cursors.failed;
    if (pages->repeats || pages->is_too_long)
        return false;
    texts_add(&pages->cursors, cursor);
    emit_json_field(params, "cursor", cursor);
    return true;
}

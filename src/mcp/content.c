#include "mcp/content.h"

#include "base/emit.h"
#include "base/members.h"

static struct span text_member(struct span object)
{
    struct span text = scan_member(object, "text");
    return scan_kind(text) == SCAN_STRING ? text : SPAN_NONE;
}

struct span mcp_text_block_text(struct span block)
{
    return scan_is(scan_member(block, "type"), "text") ? text_member(block) : SPAN_NONE;
}

struct span mcp_block_text(struct span block)
{
    if (scan_is(scan_member(block, "type"), "resource"))
        return text_member(scan_member(block, "resource"));
    return mcp_text_block_text(block);
}

void mcp_copy_members(struct buf *out, struct span object, const char *const *except)
{
    struct span key, value;
    for (struct scan_cursor at = scan_enter(object); scan_next_member(&at, &key, &value);) {
        const char *const *name = except;
        while (*name && !scan_is(key, *name))
            name++;
        if (*name)
            continue;
        emit_item(out);
        buf_append(out, key);
        buf_append_char(out, ':');
        scan_compact(value, out);
    }
}

void mcp_copy_result(struct buf *out, struct span result)
{
    buf_append_char(out, '{');
    mcp_copy_members(out, result, NAMES("_meta", "resultType", "ttlMs", "cacheScope"));
    buf_append_char(out, '}');
}

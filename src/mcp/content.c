#include "mcp/content.h"

#include "base/scan.h"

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

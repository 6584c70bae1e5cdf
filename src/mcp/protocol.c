#include "mcp/protocol.h"

#include "base/base64.h"
#include "base/scan.h"

#define ENCODED_START SPAN("=?base64?")
#define ENCODED_END SPAN("?=")

static const char *const revision_names[] = {
    [MCP_2024_11_05] = "2024-11-05", [MCP_2025_03_26] = "2025-03-26",
    [MCP_2025_06_18] = "2025-06-18", [MCP_2025_11_25] = "2025-11-25",
    [MCP_2026_07_28] = "2026-07-28",
};

const char *mcp_revision_name(enum mcp_revision revision)
{
    return revision_names[revision];
}

enum mcp_revision mcp_revision_named(struct span name)
{
    enum mcp_revision revision = MCP_NEWEST;
    while (revision && !span_is(name, revision_names[revision]))
        revision--;
    return revision;
}

enum mcp_revision mcp_revision_read(struct span json)
{
    enum mcp_revision revision = MCP_NEWEST;
    while (revision && !scan_is(json, revision_names[revision]))
        revision--;
    return revision;
}

static bool looks_encoded(struct span text)
{
    return span_starts_with(text, ENCODED_START) &&
           span_equals(span_after(text, text.size - ENCODED_END.size), ENCODED_END);
}

static bool travels_intact(struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        bool outer = i == 0 || i == text.size - 1;
        if (byte < ' ' || byte > '~' || (outer && byte == ' '))
            return false;
    }
    return !looks_encoded(text);
}

void mcp_header_encode(struct buf *out, struct span text)
{
    if (travels_intact(text)) {
        buf_append(out, text);
        return;
    }
    buf_append(out, ENCODED_START);
    base64_append(out, text);
    buf_append(out, ENCODED_END);
}

bool mcp_header_decode(struct buf *out, struct span value)
{
    if (!looks_encoded(value)) {
        buf_append(out, value);
        return true;
    }
    struct span digits = span_after(value, ENCODED_START.size);
    if (digits.size < ENCODED_END.size)
        return false;
    digits.size -= ENCODED_END.size;
    return base64_append_decoded(out, digits);
}

/*
 * What MCP's client and server halves share. There are two eras: "legacy" revisions open with a
 * handshake, and in "modern" ones each request carries its revision and capabilities in `_meta`.
 */
#pragma once

#include "base/buf.h"

/* Oldest first, so that they compare by age. */
enum mcp_revision {
    MCP_REVISION_UNKNOWN,
    MCP_2024_11_05,
    MCP_2025_03_26,
    MCP_2025_06_18,
    MCP_2025_11_25,
    MCP_2026_07_28,
};

#define MCP_NEWEST_LEGACY MCP_2025_11_25
#define MCP_NEWEST MCP_2026_07_28

/* Errors of the modern era, beside those of enum jsonrpc_code. */
enum mcp_code {
    MCP_HEADER_MISMATCH = -32020,
    MCP_UNSUPPORTED_REVISION = -32022,
    MCP_URL_REQUIRED = -32042, /* of 2025-11-25 alone: the user must first open a link */
};

/* Keys of `_meta`. */
#define MCP_META_REVISION "io.modelcontextprotocol/protocolVersion"
#define MCP_META_CAPABILITIES "io.modelcontextprotocol/clientCapabilities"
#define MCP_META_CLIENT "io.modelcontextprotocol/clientInfo"
#define MCP_META_SERVER "io.modelcontextprotocol/serverInfo"
#define MCP_META_SUBSCRIPTION "io.modelcontextprotocol/subscriptionId"

#define MCP_ELICIT "elicitation/create"

/* How hutch introduces itself, on either side. */
#define MCP_IDENTITY SPAN("{\"name\":\"hutch\",\"version\":\"" HUTCH_VERSION "\"}")

static inline bool mcp_is_modern(enum mcp_revision revision)
{
    return revision > MCP_NEWEST_LEGACY;
}

/* Such as "2025-11-25"; NULL for MCP_REVISION_UNKNOWN. */
const char *mcp_revision_name(enum mcp_revision revision);
enum mcp_revision mcp_revision_named(struct span name);
/* Reads a revision from a JSON string. */
enum mcp_revision mcp_revision_read(struct span json);

/* The value of an Mcp-Name or Mcp-Param-* header is in base64, if HTTP would not keep it intact. */
void mcp_header_encode(struct buf *out, struct span text);
MUST_USE bool mcp_header_decode(struct buf *out, struct span value);

/* Finds the era of a client's request, and checks what that era requires of it. */
#include "base/emit.h"
#include "base/scan.h"
#include "mcp/server_internal.h"

bool mcp_can_elicit(struct span capabilities)
{
    struct span modes = scan_member(capabilities, "elicitation");
    return scan_kind(modes) == SCAN_OBJECT &&
           (scan_member(modes, "form").data || !scan_member(modes, "url").data);
}

void mcp_emit_modern_revisions(struct buf *out, const char *key)
{
    emit_key(out, key);
    buf_append_char(out, '[');
    for (enum mcp_revision revision = MCP_NEWEST; mcp_is_modern(revision); revision--) {
        emit_item(out);
        emit_string(out, span_of(mcp_revision_name(revision)));
    }
    buf_append_char(out, ']');
}

static bool refuse_revision(struct span requested, struct mcp_refusal *refusal)
{
    refusal->code = MCP_UNSUPPORTED_REVISION;
    buf_append_char(&refusal->data, '{');
    mcp_emit_modern_revisions(&refusal->data, "supported");
    emit_string_field(&refusal->data, "requested", requested);
    buf_append_char(&refusal->data, '}');
    return error_set(&refusal->error, "Unsupported protocol version");
}

static bool refuse_meta(const char *key, struct mcp_refusal *refusal)
{
    refusal->code = JSONRPC_INVALID_PARAMS;
    return error_set(&refusal->error, "params._meta lacks a valid \"%s\"", key);
}

static bool check_header(const char *name, const char *value, struct span in_body,
                         struct mcp_refusal *refusal)
{
    AUTO_BUF struct buf sent = {0};
    AUTO_BUF struct buf wanted = {0};
    if (value && mcp_header_decode(&sent, span_of(value)) && scan_string(in_body, &wanted) &&
        span_equals(buf_span(&sent), buf_span(&wanted)))
        return true;
    refusal->code = MCP_HEADER_MISMATCH;
    return error_set(&refusal->error, "the %s header %s", name,
                     value ? "does not match the body" : "is missing");
}

static bool check_routing(const struct jsonrpc_message *request, const struct mcp_routing *routing,
                          struct mcp_refusal *refusal)
{
    return check_header("Mcp-Method", routing->method, request->method, refusal) &&
           ((!scan_is(request->method, "tools/call") && !scan_is(request->method, "prompts/get")) ||
            check_header("Mcp-Name", routing->name, scan_member(request->params, "name"), refusal));
}

static bool read_modern(const struct jsonrpc_message *request, struct span meta,
                        const struct mcp_routing *routing, struct mcp_peer *peer,
                        struct mcp_refusal *refusal)
{
    struct span revision = scan_member(meta, MCP_META_REVISION);
    struct span capabilities = scan_member(meta, MCP_META_CAPABILITIES);
    AUTO_BUF struct buf name = {0};
    if (!scan_string(revision, &name))
        return refuse_meta(MCP_META_REVISION, refusal);
    if (scan_kind(capabilities) != SCAN_OBJECT)
        return refuse_meta(MCP_META_CAPABILITIES, refusal);
    if (routing && !check_header("MCP-Protocol-Version", routing->revision, revision, refusal))
        return false;
    *peer = (struct mcp_peer){mcp_revision_named(buf_span(&name)), mcp_can_elicit(capabilities)};
    if (!mcp_is_modern(peer->revision))
        return refuse_revision(buf_span(&name), refusal);
    return !routing || check_routing(request, routing, refusal);
}

bool mcp_envelope_read(const struct jsonrpc_message *request, struct span meta,
                       const struct mcp_routing *routing, struct mcp_peer *peer,
                       struct mcp_refusal *refusal)
{
    struct span header = span_of(routing ? routing->revision : NULL);
    enum mcp_revision in_header = mcp_revision_named(header);
    if (scan_member(meta, MCP_META_REVISION).data || scan_is(request->method, "server/discover"))
        return read_modern(request, meta, routing, peer, refusal);
    /* The handshake names its revision in the body, and may be offered one that we do not know. */
    if (scan_is(request->method, "initialize"))
        return true;
    if (mcp_is_modern(in_header))
        return refuse_meta(MCP_META_REVISION, refusal);
    if (header.data && !in_header)
        return refuse_revision(header, refusal);
    if (in_header)
        peer->revision = in_header;
    else if (!peer->revision)
        peer->revision = MCP_2025_03_26;
    return true;
}

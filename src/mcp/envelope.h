/* Tells which era a client's request belongs to, and checks what that era requires of it. */
#pragma once

#include "mcp/server.h"

/* Why a request is refused. */
struct mcp_refusal {
    int code;
    struct error error;
    struct buf data; /* JSON, or empty; the caller frees it */
};

/*
 * `meta` is the `_meta` of the request's params, and `routing` may be NULL. `peer` comes in as the
 * handshake left it, and goes out as it holds for this request.
 */
MUST_USE bool mcp_envelope_read(const struct jsonrpc_message *request, struct span meta,
                                const struct mcp_routing *routing, struct mcp_peer *peer,
                                struct mcp_refusal *refusal);

/* Whether a client with these capabilities can show a form. */
bool mcp_can_elicit(struct span capabilities);
/* Writes the member `key`: the revisions that a request may name in its `_meta`. */
void mcp_emit_modern_revisions(struct buf *out, const char *key);

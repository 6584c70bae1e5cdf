/* The requests that a peer has made, and that are yet to be answered. Ids are the peer's own. */
#pragma once

#include "loader/peer.h"

/* NULL without memory. Once it is empty, `free` disposes of it. */
struct outgoing *outgoing_new(struct peer *peer);

/* Passes the request to `target`, or answers it with its refusal, in which case that may be NULL.
 */
MUST_USE bool outgoing_start(struct outgoing *outgoing, uint32_t id, struct object *target,
                             const struct received *received, struct error *error);
void outgoing_cancel(struct outgoing *outgoing, uint32_t id);
void outgoing_cancel_all(struct outgoing *outgoing);
bool outgoing_is_empty(const struct outgoing *outgoing);

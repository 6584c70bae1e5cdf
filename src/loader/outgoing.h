/* The requests that a peer has made, and that are yet to be answered. Ids are the peer's own. */
#pragma once

#include "loader/invocation.h"

struct received;

/* Part of a struct peer, which may read it. Only outgoing.c changes it. */
struct peer_outgoing {
    struct table requests; /* of struct pending */
    size_t bytes, weight;
};

/* Passes the request to `target`, or answers with its refusal. Only then may `target` be NULL. */
MUST_USE bool outgoing_start(struct peer *peer, uint32_t id, struct object *target,
                             const struct received *received, struct error *error);
void outgoing_cancel(struct peer *peer, uint32_t id);
void outgoing_cancel_all(struct peer *peer);

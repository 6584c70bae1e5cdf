/* The objects that a peer exports, and the requests that it is yet to answer. */
#pragma once

#include "loader/invocation.h"

struct received;

/* Part of a struct peer, which may read it. Only incoming.c changes it. */
struct peer_incoming {
    struct table requests;
    size_t foreign_requests; /* those that the peer did not make itself */
    double foreign_ended_at;
    struct list exports;
    size_t export_count;
};

/* With one reference. NULL for export 0, or without memory. */
struct object *incoming_export(struct peer *peer, uint32_t id, bool is_service,
                               struct invocation *invocation);

/* Begins an invocation of an exported service; for export 0, of the entrypoint that the payload
 * names. */
void incoming_invoke(struct peer *peer, uint32_t export, struct request *request,
                     const struct message *message);
/* The invocation that a request is part of, or NULL. */
struct invocation *incoming_invocation_of(const struct peer *peer, uint32_t id);
/* Does nothing if the request has been cancelled. */
void incoming_answer(struct peer *peer, uint32_t id, const struct received *answer);
/* Disconnects the exports, fails every request with `why`, and frees the peer's invocations. */
void incoming_fail_all(struct peer *peer, const char *why);

/* How long it has been since the peer served a request that it did not make itself. */
double incoming_unused_ms(const struct peer *peer);

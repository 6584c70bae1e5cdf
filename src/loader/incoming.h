/* The objects that a peer exports, and the requests that it is yet to answer. */
#pragma once

#include "loader/peer.h"

/* NULL without memory. Once it is empty, `free` disposes of it. */
struct incoming *incoming_new(struct peer *peer);

/* With one reference. NULL for export 0, or without memory. */
struct object *incoming_export(struct incoming *incoming, uint32_t id, bool is_service,
                               struct invocation *invocation);
size_t incoming_export_count(const struct incoming *incoming);

/* Begins an invocation of an exported service; for export 0, of the entrypoint that the payload
 * names. */
void incoming_invoke(struct incoming *incoming, uint32_t export, struct request *request,
                     const struct message *message);
/* The invocation that a request is part of, or NULL. */
struct invocation *incoming_invocation_of(const struct incoming *incoming, uint32_t id);
/* Does nothing if the request has been cancelled. */
void incoming_answer(struct incoming *incoming, uint32_t id, const struct received *answer);
/* Disconnects the exports, fails every request with `why`, and frees the peer's invocations. */
void incoming_fail_all(struct incoming *incoming, const char *why);

/* How long it has been since the peer served a request that it did not make itself. */
double incoming_unused_ms(const struct incoming *incoming);

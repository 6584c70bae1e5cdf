/* Shared by peer.c, peer_serve.c and peer_ask.c. */
#pragma once

#include "loader/peer.h"

#define MAX_MESSAGE_BYTES (32 * MIB)

struct handle {
    struct table_entry entry;
    struct object *object;
};

/* A message from a peer. It holds a reference to each of its objects. */
struct received {
    struct message message;
    struct object **objects;
    struct invocation *invocation; /* NULL if it names none that is open */
    struct span settings;
    const char *refusal; /* why it cannot be passed on, though it is well formed */
};

/* peer.c */
/* What it exports belongs to `invocation`, if that is given, or else to the one that it names. */
MUST_USE bool received_read(struct received *received, struct peer *peer, const struct frame *frame,
                            struct invocation *invocation, struct error *error);
void received_free(struct received *received);
struct object *handle_find(const struct table *table, uint32_t id);
void handle_drop(struct table_entry *entry);

/* peer_serve.c: what the peer does for others. */
struct object *export_new(struct peer *peer, uint32_t id, bool is_service,
                          struct invocation *invocation);
MUST_USE bool serve_answer(struct peer *peer, const struct frame *frame, struct error *error);
void serve_no_more(struct peer *peer, const char *why);

/* peer_ask.c: what it asks of others. */
MUST_USE bool ask_request(struct peer *peer, const struct frame *frame, struct error *error);
MUST_USE bool ask_load(struct peer *peer, const struct frame *frame, struct error *error);
void ask_cancel(struct table_entry *entry);

/*
 * One end of the broker's RPC: a worker's process, or the SDK. A peer names an object only by a
 * handle in its own table, so it can reach nothing that it was not sent. None of its frames is
 * trusted.
 *
 * A message's JSON is `[references, invocation, operation, payload, settings]`. The broker passes
 * the payload on unread, and rewrites the references. From a peer, each is one of its handles, or
 * else exports something new: -2n is its export n, and -2n - 1 the same as a service. To a peer,
 * each is a new handle.
 */
#pragma once

#include "loader/incoming.h"
#include "loader/outgoing.h"
#include "wire/frame.h"

struct peer_handler {
    void (*send)(void *owner, const struct frame *frame);
    /* Bytes sent that the peer has yet to read. */
    size_t (*backlog)(void *owner);
    /* These two are optional. Neither may call back into the peer. */
    void (*on_opened)(void *owner, struct invocation *invocation);
    void (*on_closed)(void *owner, struct invocation *invocation);
};

enum peer_rank {
    PEER_CHILD,
    PEER_PARENT, /* may load workers, and export services */
    PEER_HOST,   /* and may also act outside any invocation */
};

struct peer {
    struct loader *loader;
    const struct peer_handler *handler;
    void *owner;
    enum peer_rank rank;
    struct limits limits;
    /* Borrowed, and optional: what its fetch goes to, and its own entrypoints. */
    struct object *outbound, *self;

    struct table handles, children; /* private to peer.c */
    struct invocations invocations;
    struct peer_outgoing outgoing;
    struct peer_incoming incoming;
};

/* A message from a peer. It holds a reference to each of its objects. */
struct received {
    struct message message; /* owns the array of objects */
    size_t size;
    struct invocation *invocation; /* NULL if it names none that is open */
    struct span settings;
    const char *refusal; /* why it cannot be passed on, though it is well formed */
};

/* Set the fields above `handles` first, and zero the rest. A peer that is new holds no memory. */
void peer_init(struct peer *peer);
/* For when the process or the SDK has gone: tells its callers `why`, and leaves the peer as new. */
void peer_reset(struct peer *peer, const char *why);

/* The peer's memory limit. The SDK's is unknown, and is taken to be a parent's. */
size_t peer_memory(const struct peer *peer);
/* The most of a parent's memory that one child's answer, or all its requests, may take. */
size_t peer_max_child_weight(const struct peer *peer);

/* Takes FRAME_REQUEST to FRAME_UNLOAD, and FRAME_LEAVE. False for a malformed one. */
MUST_USE bool peer_receive(struct peer *peer, const struct frame *frame, struct error *error);
/* Gives the peer handles for the message's objects, and sends the message in `frame`. */
MUST_USE bool peer_send(struct peer *peer, struct frame frame, uint32_t invocation,
                        const struct message *message, struct error *error);

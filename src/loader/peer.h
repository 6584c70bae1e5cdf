/*
 * One party to the broker: a worker's process, or the SDK. A peer names an object only by a handle
 * in its own table, so it can reach nothing that it was not sent. None of its frames is trusted.
 *
 * A message's JSON is `[references, invocation, operation, payload, settings]`. The broker passes
 * the payload on unread, and rewrites the references. From a peer, each is one of its handles, or
 * else exports something new: -2n is its export n, and -2n - 1 the same as a service. To a peer,
 * each is a new handle.
 */
#pragma once

#include "base/list.h"
#include "loader/invocation.h"
#include "wire/frame.h"

struct peer_handler {
    void (*send)(void *owner, const struct frame *frame);
    /* Bytes sent that it has yet to read. */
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

    struct table handles, workers; /* of struct handle */
    struct table asked;            /* the requests that it has made */
    size_t asked_bytes, asked_weight;
    struct table serving;   /* the requests that it is to answer */
    size_t serving_others;  /* those of them that it did not make itself */
    double served_other_at; /* when the last such ended */
    struct table invocation_ids;
    struct list invocations; /* the oldest first */
    struct list exports;
    size_t export_count;
};

/* Set the fields above the tables first. */
void peer_init(struct peer *peer);
/* The party has gone. Its callers are told `why`, and the peer is as new. */
void peer_reset(struct peer *peer, const char *why);

/* What it may use. The host's is not ours to know, and is taken to be a parent's. */
size_t peer_memory(const struct peer *peer);

/* Takes FRAME_REQUEST to FRAME_UNLOAD, and FRAME_LEAVE. False for a malformed one. */
MUST_USE bool peer_receive(struct peer *peer, const struct frame *frame, struct error *error);
/* Begins an invocation of one of its entrypoints, which the payload names. */
void peer_invoke(struct peer *peer, struct request *request, const struct message *message);
/* Gives it handles for the message's objects, and sends the message in `frame`. */
MUST_USE bool peer_send(struct peer *peer, struct frame frame, uint32_t invocation,
                        const struct message *message, struct error *error);

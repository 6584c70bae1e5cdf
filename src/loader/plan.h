/* What a dynamic worker is started from. It outlasts the worker's processes. */
#pragma once

#include "base/buf.h"
#include "loader/peer.h"

/* The supervisor's side of a parent worker. Neither function may release the worker. */
struct parent_handler {
    /* `failure` is NULL if the worker's modules have run. Comes again after each new start. */
    void (*on_started)(void *owner, const char *failure);
    /* Gives the file that the worker imports, or says why not. The name is untrusted. */
    bool (*read_module)(void *owner, struct span name, bool is_package, struct buf *content,
                        struct error *error);
};

struct worker_plan {
    const char *name;     /* for its logs; may be NULL */
    struct message start; /* the `Start` of guest/workers/rpc/protocol.ts, and what its env holds */
    size_t tail_count;    /* the tails follow the objects of `start`, in the same array */
    struct object *outbound;
    struct limits limits;
    const char *refusal; /* if not NULL, why it cannot start */

    /* For a child: the peer that loaded it, which is told when to give it up, and its number. */
    struct peer *holder;
    uint32_t number;
    /* For a parent. */
    const struct parent_handler *handler;
    void *owner;
};

/* Fills in a child's plan, but for the name, from its FRAME_LOAD. Borrows from `load`. */
void plan_read(struct worker_plan *plan, const struct received *load);
/* A copy that owns its code and objects, and has no name or refusal. NULL without memory. */
struct worker_plan *plan_copy(const struct worker_plan *plan);
void plan_free(struct worker_plan *copy);

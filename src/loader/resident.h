/*
 * A long-lived worker, as the object that takes requests to its entrypoints. It has a process only
 * while it is warm: after an eviction or a crash, the next request starts it anew.
 */
#pragma once

#include "base/buf.h"
#include "loader/loader.h"
#include "loader/peer.h"

/* For a parent. Neither may release the worker. */
struct resident_host {
    /* `failure` is NULL if its modules have run. Comes again after each new start. */
    void (*on_started)(void *owner, const char *failure);
    /* Gives the file that it imports, or says why not. The name is the worker's own. */
    bool (*read_module)(void *owner, struct span name, bool is_package, struct buf *content,
                        struct error *error);
};

/* All of it is copied. */
struct resident_plan {
    const char *name;     /* for its logs; may be NULL */
    struct message start; /* the `Start` of guest/workers/rpc/protocol.ts, and what its env holds */
    size_t tail_count;    /* these follow the objects of `start`, in the same array */
    struct object *outbound;
    struct limits limits;
    const char *refusal; /* if not NULL, why it cannot start */

    /* A child has a holder, which is told when it should give the child up. */
    struct peer *holder;
    uint32_t number;
    /* A parent has a host. */
    const struct resident_host *host;
    void *owner;
};

/* With one reference. Once that is released, the worker ends as soon as it has nothing to do. */
struct object *resident_new(struct loader *loader, const struct resident_plan *plan,
                            struct error *error);
/* Its holder or host is to hear no more of it. */
void resident_disown(struct object *worker);

/*
 * One call to an entrypoint, with all that the worker does for it. The limits hold for each. A call
 * from outside begins a call tree, to which all the invocations that it leads to belong.
 */
#pragma once

#include "base/list.h"
#include "loader/object.h"
#include "worker_host/worker_host.h"

struct peer;

struct invocation {
    struct table_entry entry;
    struct list link;
    struct peer *peer;
    struct invocation *payer; /* whose limits it uses: itself, unless the worker called itself */
    struct tree_member *member;
    struct cpu_account cpu;
    double subrequests, max_subrequests;
    unsigned depth;
    size_t requests, exports, dependents; /* each keeps it open, even once it has been left */
    bool left, expired;                   /* by the worker's FRAME_LEAVE; by our FRAME_EXPIRE */
    double answered_at;
};

/* The invocations of one peer. */
struct invocations {
    struct table ids;
    struct list open; /* the oldest first */
};

/* Whether the request may begin an invocation in that peer. */
MUST_USE bool invocation_check(const struct peer *peer, const struct request *request,
                               struct error *error);
/* NULL if invocation_check fails, or without memory. */
struct invocation *invocation_new(struct peer *peer, const struct request *request,
                                  struct error *error);
struct invocation *invocation_find(const struct peer *peer, uint32_t id);
/* Both free the invocation if nothing keeps it open, and ignore NULL. */
void invocation_free_if_done(struct invocation *invocation);
void invocation_leave(struct invocation *invocation);

/* The oldest that the worker has not left, or NULL. */
struct invocation *invocations_oldest_active(const struct invocations *invocations);
/* For a worker that waits for nothing: tells it to end those that no stub can wake. */
void invocations_expire_stalled(struct invocations *invocations);
/* Tells the worker to end those that answered long ago. False if it has ignored that. */
MUST_USE bool invocations_expire_lingering(struct invocations *invocations);
void invocations_clear(struct invocations *invocations);

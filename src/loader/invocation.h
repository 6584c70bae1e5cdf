/*
 * One call to an entrypoint, with all that the worker does for it. The limits hold for each. A call
 * from outside begins a family, and the invocations that it leads to, in any worker, belong to it.
 */
#pragma once

#include "base/list.h"
#include "loader/object.h"

struct invocation {
    struct table_entry entry;
    struct list link;
    struct peer *peer;
    struct invocation *payer; /* itself, unless the worker called itself */
    struct member *member;    /* its worker's place in its family */
    struct limits limits, spent;
    unsigned depth;
    size_t requests, exports, dependents; /* each keeps it, even once it has been left */
    bool left, expired;
    double answered_at;
};

/* Whether the request may begin one in that peer. */
MUST_USE bool invocation_check(const struct peer *peer, const struct request *request,
                               struct error *error);
/* NULL without memory. */
struct invocation *invocation_new(struct peer *peer, const struct request *request);
struct invocation *invocation_find(const struct peer *peer, uint32_t id);

/* Both free it if nothing keeps it, and take NULL too. */
void invocation_review(struct invocation *invocation);
void invocation_leave(struct invocation *invocation);
void invocation_free(struct invocation *invocation);

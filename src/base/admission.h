/*
 * Shares a number of places between tenants: those for runs, or for calls to one server. A free
 * place goes to the waiting tenant that holds the fewest. The last quarter is kept for tenants that
 * hold few, so that one tenant's slow work cannot shut out the rest. A full queue drops from the
 * tenant that asks most.
 */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "base/list.h"

struct admission_limits {
    size_t places, queue;
    double timeout_ms; /* the longest wait */
};

/* One tenant's waiting tickets, and the places that it holds. */
struct tenant_queue {
    struct list link; /* in the admission's `queues`, while a ticket waits */
    struct list tickets;
    size_t waiting;
    size_t admitted;   /* places that its tickets hold */
    int running;       /* its runs, which count too: a run may have no ticket, or outlast it */
    bool may_take_all; /* it may use the last quarter too, since its work has no tenant */
};

struct admission_ticket {
    size_t places; /* at most admission_largest_ticket */
    /* Called once. `refusal` is NULL if the ticket now holds its places. */
    void (*on_verdict)(struct admission_ticket *ticket, const struct error *refusal);

    /* Private to admission.c. */
    struct list link;
    struct tenant_queue *queue; /* NULL unless it waits or is admitted */
    bool is_admitted;
    double since_ms;
};

struct admission {
    struct admission_limits limits;
    /* How many tenants there are. 0 if that is not known, and a newcomer may always come. */
    size_t known_tenants;
    struct timer *timer;
    struct list queues; /* the one that was served longest ago comes first */
    size_t used, waiting, active_tenants;
};

/* False if memory ran out. */
MUST_USE bool admission_init(struct admission *admission, uv_loop_t *loop,
                             struct admission_limits limits);
void admission_destroy(struct admission *admission);
void tenant_queue_init(struct tenant_queue *queue);
size_t admission_largest_ticket(const struct admission *admission);

/* The verdict comes from inside this call if there is room, and otherwise from the loop. */
void admission_enter(struct admission *admission, struct tenant_queue *queue,
                     struct admission_ticket *ticket);
/* Gives up the ticket's places, or its wait. Harmless for a ticket that has neither. */
void admission_leave(struct admission *admission, struct admission_ticket *ticket);
/* Adds `change` to the tenant's count of runs. */
void admission_count_run(struct admission *admission, struct tenant_queue *queue, int change);

static inline bool admission_is_waiting(const struct admission_ticket *ticket)
{
    return ticket->queue && !ticket->is_admitted;
}

/*
 * Shares the places for runs between tenants. A free place goes to the waiting tenant that holds
 * the fewest, and the last quarter only to one that holds less than an equal share: so a tenant
 * whose runs are slow cannot shut out the rest. A full queue sheds from its longest line.
 */
#pragma once

#include <uv.h>

#include "base/list.h"

struct admission_options {
    size_t places, queue, parties;
    double patience_ms; /* the longest wait */
};

/* One tenant's standing. */
struct party {
    struct list link; /* while any of its tickets wait */
    struct list line;
    size_t waiting;
    size_t granted; /* places that its tickets hold */
    size_t running; /* its runs, since one may outlast its ticket */
};

enum verdict_on_ticket {
    TICKET_GRANTED,
    TICKET_OVER_SHARE, /* the queue is full, and its party asks for more than its share */
    TICKET_QUEUE_FULL,
    TICKET_TIMED_OUT,
};

struct ticket {
    size_t places; /* at most admission_largest_ticket */
    /* Once, from the loop. */
    void (*on_verdict)(struct ticket *ticket, enum verdict_on_ticket verdict);

    /* The admission's own. */
    struct list link;
    struct party *party; /* NULL unless it waits or is granted */
    bool is_granted;
    double since_ms;
};

struct admission {
    struct admission_options options;
    struct timer *timer;
    struct list parties; /* those that wait, the longest unserved first */
    size_t used, waiting;
};

/* False if memory ran out. */
MUST_USE bool admission_init(struct admission *admission, uv_loop_t *loop,
                             const struct admission_options *options);
void admission_destroy(struct admission *admission);
void party_init(struct party *party);
size_t admission_largest_ticket(const struct admission *admission);

/* True if the ticket is granted at once. Otherwise its verdict follows. */
MUST_USE bool admission_enter(struct admission *admission, struct party *party,
                              struct ticket *ticket);
/* Gives up the places, or the wait. Harmless for a ticket that has neither. */
void admission_leave(struct admission *admission, struct ticket *ticket);
void admission_set_running(struct admission *admission, struct party *party, size_t running);

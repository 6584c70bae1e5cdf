/* Shared by pool.c, which hands workers out, and supply.c, which makes them. */
#pragma once

#include "base/list.h"
#include "base/spin.h"
#include "pool/pool.h"
#include "pool/worker.h"

struct queue {
    struct list items;
    size_t count;
};

/* The supply of one flavor. */
struct supply {
    struct pool *pool;
    enum flavor flavor;
    struct zygote *zygote;
    bool zygote_is_suspect;
    struct queue starting, idle; /* workers */
    struct queue
        restored; /* workers that have been reset, and may serve a run with their reuse key */
    struct queue waiting; /* leases */
    size_t warm_target;
    unsigned failures;           /* since the last good worker */
    struct timer *backoff_timer; /* while it runs, no worker is requested */
};

struct pool {
    uv_loop_t *loop;
    struct pool_options options;
    char *worker_path;
    struct supply supplies[FLAVOR_COUNT];
    size_t first_supply;  /* rotates, so that no flavor starves */
    struct list released; /* released workers, which the next supply_maintain kills */
    struct timer *maintenance_timer, *shrink_timer;
    struct pool_stats stats;
    uint64_t saturated_until;
    uv_idle_t spinner; /* while it is active, the loop polls without sleeping */
    struct spin spin;
};

struct lease {
    struct list link; /* while it waits */
    struct supply *supply;
    struct worker *worker;
    const struct lease_handler *handler;
    void *owner;
    bool ends_later;
    char reuse_key[]; /* empty if the worker must be new, and is not to be used again */
};

static inline void enqueue(struct queue *queue, struct list *link)
{
    list_append(&queue->items, link);
    queue->count++;
}

static inline void dequeue(struct queue *queue, struct list *link)
{
    list_remove(link);
    queue->count--;
}

/* False if memory ran out. Call supply_close either way. */
bool supply_init(struct supply *supply, struct pool *pool, enum flavor flavor);
/* Destroys every worker that is not leased, and the zygotes. */
void supply_close(struct pool *pool);

/* New workers that are idle, or on their way. */
size_t supply_count(const struct supply *supply);
/*
 * Whether leases are waiting for workers, or were a moment ago, which means that no core is spare.
 */
bool supply_is_saturated(const struct pool *pool);
/* Gives the lease a worker at once, or else puts it in the queue. */
void supply_serve(struct lease *lease);
/* Takes back a released worker. Unless `may_return`, or if it is not restored at once, it dies. */
void supply_take_back(struct worker *worker, bool may_return);

/* The pool's timers. supply_maintain kills released workers and requests new ones. */
void supply_maintain(void *owner);
void supply_shrink(void *owner);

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
struct line {
    struct pool *pool;
    enum flavor flavor;
    struct zygote *zygote;
    bool zygote_is_suspect;
    struct queue starting, idle; /* workers */
    struct queue restored;       /* workers that have served a run, and may serve its kin */
    struct queue waiting;        /* leases */
    size_t warm_target;
    unsigned failures;        /* since the last good worker */
    struct timer *rest_timer; /* while it runs, no worker is asked for */
};

struct pool {
    uv_loop_t *loop;
    struct pool_options options;
    char *worker_path;
    struct line lines[FLAVOR_COUNT];
    size_t first_line; /* takes turns, so that no flavor starves */
    struct list spent; /* released workers, which the next tidying kills */
    struct timer *tidy_timer, *shrink_timer;
    struct pool_stats stats;
    uint64_t rush_ends_at;
    uv_idle_t spinner; /* while it is active, the loop polls without sleeping */
    struct spin spin;
};

struct lease {
    struct list link; /* while it waits */
    struct line *line;
    struct worker *worker;
    const struct lease_handler *handler;
    void *owner;
    bool ends_later;
    char kin[]; /* empty if the worker must be new, and is not to be used again */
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

/* False if memory ran out. The line must be closed either way. */
bool supply_init(struct line *line, struct pool *pool, enum flavor flavor);
/* Destroys every worker that is not leased, and the zygotes. */
void supply_close(struct pool *pool);

/* New workers that are idle, or on their way. */
size_t supply_count(const struct line *line);
/* Whether leases wait for workers, or queued for them a moment ago: then no core is spare. */
bool supply_is_rushed(const struct pool *pool);
/* Gives the lease a worker at once, or else puts it in the queue. */
void supply_serve(struct lease *lease);
/* Takes back a released worker. Unless `may_return`, or if it is not restored at once, it dies. */
void supply_take_back(struct worker *worker, bool may_return);

/* The pool's timers. Tidying kills spent workers and asks for new ones. */
void supply_tidy(void *owner);
void supply_shrink(void *owner);

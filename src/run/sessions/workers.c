#include "run/sessions/workers.h"

#include <stdio.h>

#include "base/timer.h"
#include "run/journal/digest.h"
#include "run/result.h"

/* Idle sessions hold this share of the pool's workers at most. */
#define POOL_SHARE 4

struct session_workers {
    uv_loop_t *loop;
    struct pool *pool;
    struct pool_options options;
    struct list slots;
    struct list idle; /* the slots that have a worker, longest idle first */
    size_t idle_count;
};

/* It exists while its session has a worker or a run here. */
struct session_slot {
    struct list link, idle_link;
    struct session_workers *workers;
    char id[DIGEST_SIZE];
    struct list waiters;
    size_t waiter_count;
    struct worker_host *host; /* or NULL */
    char last_run[RUN_ID_SIZE];
    struct timer *idle_timer;
};

struct session_workers *session_workers_new(uv_loop_t *loop, struct pool *pool,
                                            const struct pool_options *options)
{
    struct session_workers *workers = malloc(sizeof *workers);
    if (!workers)
        return NULL;
    *workers = (struct session_workers){loop, pool, *options};
    list_init(&workers->slots);
    list_init(&workers->idle);
    return workers;
}

static struct worker_host *take_host(struct session_slot *slot)
{
    slot->workers->idle_count -= slot->host != NULL;
    list_remove(&slot->idle_link);
    timer_stop(slot->idle_timer);
    return take_pointer(&slot->host);
}

static void free_if_unused(struct session_slot *slot)
{
    if (slot->host || !list_empty(&slot->waiters))
        return;
    list_remove(&slot->link);
    timer_free(slot->idle_timer);
    free(slot);
}

static void evict(void *slot)
{
    worker_host_free(take_host(slot));
    free_if_unused(slot);
}

static void evict_longest_idle(struct session_workers *workers)
{
    evict(CONTAINER_OF(workers->idle.next, struct session_slot, idle_link));
}

void session_workers_free(struct session_workers *workers)
{
    while (workers && workers->idle_count)
        evict_longest_idle(workers);
    free(workers);
}

void session_workers_make_room(struct session_workers *workers)
{
    if (!workers || !workers->idle_count)
        return;
    struct pool_stats stats = pool_stats(workers->pool);
    if (stats.leased + stats.waiting >= workers->options.max)
        evict_longest_idle(workers);
}

static struct session_slot *find_slot(const struct session_workers *workers, const char *id)
{
    LIST_EACH(link, &workers->slots) {
        struct session_slot *slot = CONTAINER_OF(link, struct session_slot, link);
        if (strcmp(slot->id, id) == 0)
            return slot;
    }
    return NULL;
}

void session_workers_drop(struct session_workers *workers, const char *session_id)
{
    struct session_slot *slot = workers ? find_slot(workers, session_id) : NULL;
    if (slot)
        evict(slot);
}

static struct session_slot *new_slot(struct session_workers *workers, const char *id)
{
    AUTO_FREE struct session_slot *slot = calloc(1, sizeof *slot);
    if (!slot || !(slot->idle_timer = timer_new(workers->loop, evict, slot)))
        return NULL;
    slot->workers = workers;
    snprintf(slot->id, sizeof slot->id, "%s", id);
    list_init(&slot->waiters);
    list_init(&slot->idle_link);
    list_append(&workers->slots, &slot->link);
    return take_pointer(&slot);
}

bool session_waiter_join(struct session_waiter *waiter, struct session_workers *workers,
                         const char *session_id, struct error *error)
{
    struct session_slot *slot = find_slot(workers, session_id);
    if (!slot && !(slot = new_slot(workers, session_id)))
        return error_no_memory(error);
    if (slot->waiter_count > workers->options.queue)
        return error_as(error, ERROR_BUSY, "too many runs wait for their turn in this session");
    list_append(&slot->waiters, &waiter->link);
    slot->waiter_count++;
    waiter->slot = slot;
    return true;
}

bool session_waiter_is_first(const struct session_waiter *waiter)
{
    return waiter->slot->waiters.next == &waiter->link;
}

void session_waiter_leave(struct session_waiter *waiter)
{
    if (!waiter->slot)
        return;
    bool was_first = session_waiter_is_first(waiter);
    struct session_slot *slot = take_pointer(&waiter->slot);
    list_remove(&waiter->link);
    slot->waiter_count--;
    if (was_first && !list_empty(&slot->waiters)) {
        struct session_waiter *next = CONTAINER_OF(slot->waiters.next, struct session_waiter, link);
        if (next->on_first)
            next->on_first(next->owner);
    }
    free_if_unused(slot);
}

struct worker_host *session_waiter_take_worker(struct session_waiter *waiter, const char *last_run)
{
    struct worker_host *host = take_host(waiter->slot);
    if (host && worker_host_has_worker(host) && strcmp(waiter->slot->last_run, last_run) == 0)
        return host;
    worker_host_free(host);
    return NULL;
}

void session_waiter_give_worker(struct session_waiter *waiter, struct worker_host *host,
                                const char *last_run)
{
    struct session_slot *slot = waiter->slot;
    struct session_workers *workers = slot->workers;
    worker_host_free(take_host(slot));
    if (workers->idle_count > workers->options.max / POOL_SHARE)
        evict_longest_idle(workers);
    slot->host = host;
    snprintf(slot->last_run, sizeof slot->last_run, "%s", last_run);
    list_append(&workers->idle, &slot->idle_link);
    workers->idle_count++;
    timer_start(slot->idle_timer, (double)workers->options.session_idle_ms);
    if (pool_stats(workers->pool).waiting)
        session_workers_make_room(workers);
}

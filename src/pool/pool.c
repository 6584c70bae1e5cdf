/* Keeps each flavor supplied with workers. Forks and kills wait for a short run to end. */
#include "pool/pool.h"

#include <signal.h>

#include "base/channel.h"
#include "base/spin.h"
#include "base/timer.h"
#include "pool/locate.h"
#include "pool/worker.h"
#include "pool/zygote.h"

enum {
    /* All of a zygote's workers share its address layout, which only a new zygote changes. */
    FORKS_PER_ZYGOTE = 4096,
    /* Killing and forking compete with a run for the cores, so they wait for a short one to end. */
    MAINTAIN_AFTER_RELEASE_MS = 1,
    MAINTAIN_AFTER_LEASE_MS = 2,
    SHRINK_AFTER_MS = 5000,
    MAX_EXTRA_WARM = 8,
    /* Once leases queue up, every core is busy, and a worker's warm-up costs more than it saves. */
    SATURATED_MS = 100,
};

/*
 * The back-off after each failure in a row. A lack of descriptors or processes passes as soon as
 * the workers that were just killed are gone, so trying again at once proves little.
 */
static const double backoff_ms[] = {0, 5, 50, 500};

struct counted_list {
    struct list items;
    size_t count;
};

/* The supply of one flavor. */
struct supply {
    struct pool *pool;
    enum flavor flavor;
    struct zygote *zygote;
    bool zygote_is_suspect;
    struct counted_list starting, idle; /* workers */
    struct counted_list restored;       /* workers that have been reset, each for its reuse key */
    struct counted_list waiting;        /* leases */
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
    struct list released; /* released workers, which the next `maintain` kills */
    struct timer *maintenance_timer, *shrink_timer;
    struct pool_stats stats;
    uint64_t saturated_until;
    uv_idle_t spinner; /* while it is active, the loop polls without sleeping */
    struct spin spin;
};

static void enqueue(struct counted_list *queue, struct list *link)
{
    list_append(&queue->items, link);
    queue->count++;
}

static void dequeue(struct counted_list *queue, struct list *link)
{
    list_remove(link);
    queue->count--;
}

static struct lease *take_waiting(struct supply *supply)
{
    struct lease *lease = CONTAINER_OF(supply->waiting.items.next, struct lease, link);
    dequeue(&supply->waiting, &lease->link);
    return lease;
}

static void destroy_first(struct counted_list *queue)
{
    struct worker *worker = CONTAINER_OF(queue->items.next, struct worker, link);
    dequeue(queue, &worker->link);
    worker_close(worker);
}

static void destroy_all(struct counted_list *queue)
{
    while (queue->count)
        destroy_first(queue);
}

/* New workers that are idle, or on their way. */
static size_t supply_count(const struct supply *supply)
{
    return supply->idle.count + supply->starting.count +
           (supply->zygote ? zygote_open_requests(supply->zygote) : 0);
}

struct pool_stats pool_stats(const struct pool *pool)
{
    struct pool_stats stats = pool->stats;
    for (const struct supply *supply = pool->supplies; supply < pool->supplies + FLAVOR_COUNT;
         supply++) {
        stats.idle += supply->idle.count + supply->restored.count;
        stats.starting += supply_count(supply) - supply->idle.count;
        stats.waiting += supply->waiting.count;
    }
    return stats;
}

/* Whether leases wait for workers, or did a moment ago, which means that no core is spare. */
static bool is_saturated(const struct pool *pool)
{
    return pool_stats(pool).waiting || uv_now(pool->loop) < pool->saturated_until;
}

static bool is_full(const struct pool *pool)
{
    size_t alive = pool->stats.leased;
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        alive += supply_count(&pool->supplies[i]) + pool->supplies[i].restored.count;
    return alive >= pool->options.max;
}

static void maintain_now(struct pool *pool)
{
    timer_start(pool->maintenance_timer, 0);
}

/* Schedules `maintain` after `delay_ms`, or at once if the next lease would have to wait. */
static void maintain_soon(struct supply *supply, double delay_ms)
{
    struct pool *pool = supply->pool;
    bool urgent = is_saturated(pool) || (supply->warm_target && !supply_count(supply));
    if (urgent || !timer_running(pool->maintenance_timer))
        timer_start(pool->maintenance_timer, urgent ? 0 : delay_ms);
}

/* Making workers */

static void assign(struct lease *lease, struct worker *worker)
{
    lease->worker = worker;
    worker->lease = lease;
    lease->supply->pool->stats.leased++;
}

/* A supply that has given up requests no worker until the next lease: an idle hutch stays idle. */
static bool has_given_up(const struct supply *supply)
{
    return supply->failures > COUNT_OF(backoff_ms);
}

/* One failure may be bad luck. After a few in a row, the waiting leases fail. */
static void note_failure(struct supply *supply, const char *why)
{
    /* The requests that were under way together fail together, and count once. */
    if (timer_running(supply->backoff_timer))
        return;
    supply->failures++;
    if (!has_given_up(supply)) {
        timer_start(supply->backoff_timer, backoff_ms[supply->failures - 1]);
        return;
    }
    if (supply_count(supply))
        return; /* a worker that is starting may yet become ready */
    struct error error;
    error_set(&error, "cannot start a worker: %s", why);
    for (size_t left = supply->waiting.count; left && supply->waiting.count; left--) {
        struct lease *lease = take_waiting(supply);
        lease->handler->on_lost(lease->owner, LOSS_NO_WORKER, error.message);
    }
}

static void keep_restored(struct worker *worker)
{
    struct supply *supply = worker->supply;
    list_remove(&worker->link);
    worker->is_released = false;
    /*
     * Leases are served in order, so only the first may take this worker. If its key differs, the
     * worker waits, and may be destroyed to make room.
     */
    struct lease *first = CONTAINER_OF(supply->waiting.items.next, struct lease, link);
    if (supply->waiting.count && strcmp(first->reuse_key, worker->reuse_key) == 0) {
        assign(take_waiting(supply), worker);
        first->handler->on_ready(first->owner);
        return;
    }
    enqueue(&supply->restored, &worker->link);
    timer_start(supply->pool->shrink_timer, SHRINK_AFTER_MS);
}

static void on_worker_ready(struct worker *worker)
{
    struct supply *supply = worker->supply;
    if (worker->is_released) {
        keep_restored(worker);
        return;
    }
    dequeue(&supply->starting, &worker->link);
    if (has_given_up(supply))
        maintain_now(supply->pool);
    supply->failures = 0;
    if (!supply->waiting.count) {
        enqueue(&supply->idle, &worker->link);
        if (pool_stats(supply->pool).waiting)
            maintain_now(supply->pool);
        return;
    }
    struct lease *lease = take_waiting(supply);
    assign(lease, worker);
    lease->handler->on_ready(lease->owner);
}

static void on_worker_gone(struct worker *worker, enum lease_loss loss, const char *why)
{
    struct supply *supply = worker->supply;
    if (worker->is_released)
        return;
    /* Each crash may teach an attacker a little of the layout that the next worker would share. */
    supply->zygote_is_suspect |= worker_faulted(worker);
    maintain_now(supply->pool);
    if (worker->lease) {
        worker->lease->handler->on_lost(worker->lease->owner, loss, why);
        return;
    }
    dequeue(worker->reuse_key ? &supply->restored
            : worker->ready   ? &supply->idle
                              : &supply->starting,
            &worker->link);
    if (!worker->ready)
        note_failure(supply, why);
    worker_close(worker);
}

static void on_forked(void *owner, pid_t pid, int channel, int pidfd)
{
    static const struct worker_handler handler = {on_worker_ready, on_worker_gone};
    struct supply *supply = owner;
    struct error error;
    struct worker *worker = worker_open(supply->pool->loop, pid, channel, pidfd, &handler, &error);
    if (!worker) {
        note_failure(supply, error.message);
        return;
    }
    worker->supply = supply;
    enqueue(&supply->starting, &worker->link);
    if (supply_count(supply) < supply->waiting.count + supply->warm_target)
        maintain_now(supply->pool);
}

static void retire_zygote(struct supply *supply)
{
    zygote_close(supply->zygote);
    supply->zygote = NULL;
}

static void on_zygote_failure(void *owner, const char *why)
{
    retire_zygote(owner);
    note_failure(owner, why);
}

static bool request_worker(struct supply *supply)
{
    static const struct zygote_handler handler = {on_forked, on_zygote_failure};
    struct pool *pool = supply->pool;
    struct zygote_launch launch = {pool->worker_path, supply->flavor,
                                   pool->options.resets && supply->flavor == FLAVOR_PLAIN};
    struct error error;
    if (timer_running(supply->backoff_timer) || has_given_up(supply))
        return false;
    if (supply->zygote && zygote_total_requests(supply->zygote) >= FORKS_PER_ZYGOTE) {
        if (zygote_open_requests(supply->zygote))
            return false;
        retire_zygote(supply);
    }
    if (!supply->zygote)
        supply->zygote = zygote_open(pool->loop, &launch, &handler, supply, &error);
    if (!supply->zygote)
        note_failure(supply, error.message);
    struct zygote_request request = {pool->options.niceness, is_saturated(pool)};
    return supply->zygote && zygote_request(supply->zygote, request);
}

/* Destroys warm workers until another fits: a waiting lease matters more, whatever its flavor. */
static bool make_room(struct pool *pool)
{
    for (struct supply *supply = pool->supplies;
         supply < pool->supplies + FLAVOR_COUNT && is_full(pool); supply++)
        if (supply->restored.count || supply->idle.count)
            destroy_first(supply->restored.count ? &supply->restored : &supply->idle);
    return !is_full(pool);
}

static void supply_the_waiting(struct supply *supply)
{
    if (supply->zygote_is_suspect) {
        supply->zygote_is_suspect = false;
        retire_zygote(supply);
        destroy_all(&supply->idle);
        destroy_all(&supply->restored);
    }
    /* Leases that came after the last failure get attempts of their own. */
    if (has_given_up(supply) && supply->waiting.count && !supply_count(supply))
        supply->failures = 0;
    while (supply_count(supply) < supply->waiting.count && make_room(supply->pool) &&
           request_worker(supply))
        continue;
}

static void keep_warm(struct supply *supply)
{
    while (supply->idle.count > supply->warm_target)
        destroy_first(&supply->idle);
    while (supply_count(supply) < supply->waiting.count + supply->warm_target &&
           !is_full(supply->pool) && request_worker(supply))
        continue;
}

static void destroy_released(struct pool *pool)
{
    LIST_EACH(link, &pool->released)
        worker_close(CONTAINER_OF(link, struct worker, link));
}

/* Kills released workers, and requests new ones. */
static void maintain(void *owner)
{
    struct pool *pool = owner;
    pool->first_supply++;
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        supply_the_waiting(&pool->supplies[(pool->first_supply + i) % FLAVOR_COUNT]);
    destroy_released(pool);
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        keep_warm(&pool->supplies[i]);
}

static void shrink(void *owner)
{
    struct pool *pool = owner;
    for (struct supply *supply = pool->supplies; supply < pool->supplies + FLAVOR_COUNT; supply++) {
        if (supply->warm_target > pool->options.size)
            supply->warm_target = pool->options.size;
        destroy_all(&supply->restored);
    }
    maintain(pool);
}

/* Leases */

/* Each lease that finds no warm worker makes the supply keep one more, until `shrink`. */
static void grow(struct supply *supply)
{
    struct pool *pool = supply->pool;
    size_t size = pool->options.size;
    if (supply->warm_target < size) {
        supply->warm_target = size;
    } else if (size) {
        supply->warm_target += supply->warm_target < size + MAX_EXTRA_WARM;
        timer_start(pool->shrink_timer, SHRINK_AFTER_MS);
    }
}

/* The newest worker is the likeliest to be in the CPU's caches still. */
static struct worker *take_newest(struct counted_list *queue, const char *reuse_key)
{
    for (struct list *link = queue->items.previous; link != &queue->items; link = link->previous) {
        struct worker *worker = CONTAINER_OF(link, struct worker, link);
        if (!worker->reuse_key || strcmp(worker->reuse_key, reuse_key) == 0) {
            dequeue(queue, link);
            return worker;
        }
    }
    return NULL;
}

/* Gives the lease a worker at once, or else puts it in the queue. */
static void serve(struct lease *lease)
{
    struct supply *supply = lease->supply;
    struct worker *worker = take_newest(&supply->restored, lease->reuse_key);
    if (!worker)
        worker = take_newest(&supply->idle, lease->reuse_key);
    if (worker) {
        assign(lease, worker);
        supply->pool->stats.warm_starts++;
    } else {
        enqueue(&supply->waiting, &lease->link);
        if (supply->waiting.count > 1)
            supply->pool->saturated_until = uv_now(supply->pool->loop) + SATURATED_MS;
        grow(supply);
        supply->pool->stats.cold_starts++;
    }
    maintain_soon(supply, MAINTAIN_AFTER_LEASE_MS);
}

struct lease *pool_lease(struct pool *pool, enum flavor flavor, const char *reuse_key,
                         const struct lease_handler *handler, void *owner, struct error *error)
{
    if (pool->stats.leased + pool_stats(pool).waiting >= pool->options.max + pool->options.queue) {
        pool->stats.refusals++;
        error_as(
            error, ERROR_BUSY,
            "hutch is busy: all %zu workers are taken and %zu more runs wait; try again shortly",
            pool->options.max, pool->options.queue);
        return NULL;
    }
    struct lease *lease = malloc(sizeof *lease + strlen(reuse_key) + 1);
    if (!lease) {
        error_no_memory(error);
        return NULL;
    }
    *lease = (struct lease){.supply = &pool->supplies[flavor], .handler = handler, .owner = owner};
    list_init(&lease->link);
    memcpy(lease->reuse_key, reuse_key, strlen(reuse_key) + 1);
    serve(lease);
    return lease;
}

/* A worker that is to be reused dies too, unless it has restored itself by the next `maintain`. */
static void take_back(struct lease *lease, enum worker_release how)
{
    struct worker *worker = lease->worker;
    struct pool *pool = lease->supply->pool;
    if (how == RELEASE_BUSY)
        process_signal(worker->process, SIGKILL);
    if (how == RELEASE_REUSABLE && lease->reuse_key[0] &&
        (worker->reuse_key || (worker->reuse_key = strdup(lease->reuse_key))))
        worker->ready = false; /* until it says that it has restored its boot image */
    if (how != RELEASE_EVICTED)
        timer_stop(pool->maintenance_timer);
    worker->is_released = true;
    worker->lease = NULL;
    list_append(&pool->released, &worker->link);
    pool->stats.leased--;
    maintain_soon(lease->supply, MAINTAIN_AFTER_RELEASE_MS);
}

void lease_release(struct lease *lease, enum worker_release how)
{
    if (!lease)
        return;
    uv_idle_stop(&lease->supply->pool->spinner);
    if (lease->worker)
        take_back(lease, how);
    else if (!list_empty(&lease->link))
        dequeue(&lease->supply->waiting, &lease->link);
    free(lease);
}

bool pool_resets(const struct pool *pool)
{
    return pool->options.resets;
}

static void on_spin(uv_idle_t *spinner)
{
    struct pool *pool = spinner->data;
    if (!spin_continue(&pool->spin))
        uv_idle_stop(spinner);
}

void lease_send(struct lease *lease, const struct span *parts, size_t part_count,
                size_t frame_count)
{
    struct pool *pool = lease->supply->pool;
    lease->worker->frames_sent += (uint32_t)frame_count;
    channel_write(lease->worker->channel, parts, part_count);
    if (!is_saturated(pool) && spin_start(&pool->spin, SPIN_MS))
        uv_idle_start(&pool->spinner, on_spin);
}

/* Opening and closing */

/* False if memory ran out. */
static bool init_supply(struct supply *supply, struct pool *pool, enum flavor flavor)
{
    *supply = (struct supply){
        .pool = pool,
        .flavor = flavor,
        .warm_target = flavor == FLAVOR_PLAIN ? pool->options.size : 0,
        .backoff_timer = timer_new(pool->loop, maintain, pool),
    };
    list_init(&supply->starting.items);
    list_init(&supply->idle.items);
    list_init(&supply->restored.items);
    list_init(&supply->waiting.items);
    return supply->backoff_timer != NULL;
}

struct pool *pool_open(uv_loop_t *loop, const struct pool_options *options, struct error *error)
{
    struct pool *pool = calloc(1, sizeof *pool);
    if (!pool) {
        error_no_memory(error);
        return NULL;
    }
    *pool = (struct pool){.loop = loop, .options = *options};
    list_init(&pool->released);
    uv_idle_init(loop, &pool->spinner);
    pool->spinner.data = pool;
    bool has_supplies = true;
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++)
        has_supplies &= init_supply(&pool->supplies[flavor], pool, flavor);
    error_no_memory(error);
    pool->worker_path = options->worker_path ? strdup(options->worker_path) : locate_worker(error);
    pool->maintenance_timer = timer_new(loop, maintain, pool);
    pool->shrink_timer = timer_new(loop, shrink, pool);
    if (!has_supplies || !pool->worker_path || !pool->maintenance_timer || !pool->shrink_timer) {
        pool_close(pool);
        return NULL;
    }
    timer_start(pool->maintenance_timer, 0);
    return pool;
}

static void on_closed(uv_handle_t *spinner)
{
    free(spinner->data);
}

void pool_close(struct pool *pool)
{
    if (!pool)
        return;
    destroy_released(pool);
    for (struct supply *supply = pool->supplies; supply < pool->supplies + FLAVOR_COUNT; supply++) {
        timer_free(supply->backoff_timer);
        retire_zygote(supply);
        destroy_all(&supply->starting);
        destroy_all(&supply->idle);
        destroy_all(&supply->restored);
    }
    timer_free(pool->maintenance_timer);
    timer_free(pool->shrink_timer);
    free(pool->worker_path);
    uv_close((uv_handle_t *)&pool->spinner, on_closed);
}

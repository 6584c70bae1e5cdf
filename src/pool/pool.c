#include "pool/pool.h"

#include <signal.h>

#include "base/channel.h"
#include "base/timer.h"
#include "pool/locate.h"
#include "pool/worker.h"
#include "pool/zygote.h"

enum {
    /* All of a zygote's workers share its address layout, which only a new zygote changes. */
    FORKS_PER_ZYGOTE = 4096,
    FAILURES_BEFORE_GIVING_UP = 3,
    /* Killing and forking compete with a run for the cores, so they wait for a short one to end. */
    TIDY_AFTER_RELEASE_MS = 1,
    TIDY_AFTER_LEASE_MS = 2,
    SHRINK_AFTER_MS = 5000,
    MAX_EXTRA_WARM = 8,
};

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
    struct queue waiting;        /* leases */
    size_t warm_target;
    unsigned failures; /* since the last good worker */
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
};

struct lease {
    struct list link; /* while it waits */
    struct line *line;
    struct worker *worker;
    const struct lease_handler *handler;
    void *owner;
};

static void enqueue(struct queue *queue, struct list *link)
{
    list_append(&queue->items, link);
    queue->count++;
}

static void dequeue(struct queue *queue, struct list *link)
{
    list_remove(link);
    queue->count--;
}

static struct worker *first_worker(const struct queue *queue)
{
    return CONTAINER_OF(queue->items.next, struct worker, link);
}

static struct lease *take_waiting(struct line *line)
{
    struct lease *lease = CONTAINER_OF(line->waiting.items.next, struct lease, link);
    dequeue(&line->waiting, &lease->link);
    return lease;
}

static void destroy_first(struct queue *queue)
{
    struct worker *worker = first_worker(queue);
    dequeue(queue, &worker->link);
    worker_close(worker);
}

/* Workers that are idle, or on their way. */
static size_t supply(const struct line *line)
{
    return line->idle.count + line->starting.count +
           (line->zygote ? zygote_open_requests(line->zygote) : 0);
}

static bool is_full(const struct pool *pool)
{
    size_t alive = pool->stats.leased;
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        alive += supply(&pool->lines[i]);
    return alive >= pool->options.max;
}

static void tidy_now(struct pool *pool)
{
    timer_start(pool->tidy_timer, 0);
}

/* Lets `delay_ms` pass first, unless the next lease would have to wait for it. */
static void tidy_soon(struct line *line, double delay_ms)
{
    struct pool *pool = line->pool;
    bool urgent = pool_stats(pool).waiting || (line->warm_target && !supply(line));
    if (urgent || !timer_running(pool->tidy_timer))
        timer_start(pool->tidy_timer, urgent ? 0 : delay_ms);
}

static void assign(struct lease *lease, struct worker *worker)
{
    lease->worker = worker;
    worker->lease = lease;
    worker->user = lease->handler;
    worker->user_owner = lease->owner;
    lease->line->pool->stats.leased++;
}

/* One failure may be bad luck. After a few in a row, those who wait are told. */
static void note_failure(struct line *line, const char *why)
{
    tidy_now(line->pool);
    if (++line->failures < FAILURES_BEFORE_GIVING_UP)
        return;
    struct error error;
    error_set(&error, "cannot start a worker: %s", why);
    for (size_t left = line->waiting.count; left && line->waiting.count; left--) {
        struct lease *lease = take_waiting(line);
        lease->handler->on_lost(lease->owner, LOSS_NO_WORKER, error.message);
    }
}

static void on_worker_ready(struct worker *worker)
{
    struct line *line = worker->line;
    dequeue(&line->starting, &worker->link);
    line->failures = 0;
    if (!line->waiting.count) {
        enqueue(&line->idle, &worker->link);
        if (pool_stats(line->pool).waiting)
            tidy_now(line->pool);
        return;
    }
    struct lease *lease = take_waiting(line);
    assign(lease, worker);
    lease->handler->on_ready(lease->owner);
}

static void on_worker_gone(struct worker *worker, enum lease_loss loss, const char *why)
{
    struct line *line = worker->line;
    if (!line)
        return;
    /* Each crash may teach an attacker a little of the layout that the next worker would share. */
    line->zygote_is_suspect |= worker_faulted(worker);
    tidy_now(line->pool);
    if (worker->lease) {
        worker->lease->handler->on_lost(worker->lease->owner, loss, why);
        return;
    }
    dequeue(worker->ready ? &line->idle : &line->starting, &worker->link);
    if (!worker->ready)
        note_failure(line, why);
    worker_close(worker);
}

static void on_forked(void *owner, pid_t pid, int channel, int pidfd)
{
    static const struct worker_handler handler = {on_worker_ready, on_worker_gone};
    struct line *line = owner;
    struct error error;
    struct worker *worker = worker_open(line->pool->loop, pid, channel, pidfd, &handler, &error);
    if (!worker) {
        note_failure(line, error.message);
        return;
    }
    worker->line = line;
    enqueue(&line->starting, &worker->link);
    if (supply(line) < line->waiting.count + line->warm_target)
        tidy_now(line->pool);
}

static void retire_zygote(struct line *line)
{
    zygote_close(line->zygote);
    line->zygote = NULL;
}

static void on_zygote_failure(void *owner, const char *why)
{
    retire_zygote(owner);
    note_failure(owner, why);
}

static bool request_worker(struct line *line)
{
    static const struct zygote_handler handler = {on_forked, on_zygote_failure};
    struct pool *pool = line->pool;
    struct error error;
    if (line->zygote && zygote_total_requests(line->zygote) >= FORKS_PER_ZYGOTE) {
        if (zygote_open_requests(line->zygote))
            return false;
        retire_zygote(line);
    }
    if (!line->zygote)
        line->zygote =
            zygote_open(pool->loop, pool->worker_path, line->flavor, &handler, line, &error);
    if (!line->zygote)
        note_failure(line, error.message);
    return line->zygote && zygote_request(line->zygote, pool->options.niceness);
}

/* A lease that waits matters more than another flavor's warm worker. */
static bool make_room(struct pool *pool)
{
    for (size_t i = 0; i < FLAVOR_COUNT && is_full(pool); i++)
        if (pool->lines[i].idle.count)
            destroy_first(&pool->lines[i].idle);
    return !is_full(pool);
}

static void supply_the_waiting(struct line *line)
{
    if (line->zygote_is_suspect) {
        line->zygote_is_suspect = false;
        retire_zygote(line);
        while (line->idle.count)
            destroy_first(&line->idle);
    }
    while (supply(line) < line->waiting.count && make_room(line->pool) && request_worker(line))
        continue;
}

/* A line that keeps failing rests until the next lease, so that an idle hutch stays idle. */
static void keep_warm(struct line *line)
{
    while (line->idle.count > line->warm_target)
        destroy_first(&line->idle);
    while (line->failures < FAILURES_BEFORE_GIVING_UP &&
           supply(line) < line->waiting.count + line->warm_target && !is_full(line->pool) &&
           request_worker(line))
        continue;
}

static void destroy_spent(struct pool *pool)
{
    LIST_EACH(link, &pool->spent)
        worker_close(CONTAINER_OF(link, struct worker, link));
}

static void tidy(void *owner)
{
    struct pool *pool = owner;
    pool->first_line++;
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        supply_the_waiting(&pool->lines[(pool->first_line + i) % FLAVOR_COUNT]);
    destroy_spent(pool);
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        keep_warm(&pool->lines[i]);
}

static void shrink(void *owner)
{
    struct pool *pool = owner;
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        if (pool->lines[i].warm_target > pool->options.size)
            pool->lines[i].warm_target = pool->options.size;
    tidy(pool);
}

/* Each lease that finds no warm worker makes the line keep one more, until the rush is over. */
static void grow(struct line *line)
{
    struct pool *pool = line->pool;
    size_t size = pool->options.size;
    if (line->warm_target < size) {
        line->warm_target = size;
    } else if (size) {
        line->warm_target += line->warm_target < size + MAX_EXTRA_WARM;
        timer_start(pool->shrink_timer, SHRINK_AFTER_MS);
    }
}

struct pool *pool_open(uv_loop_t *loop, const struct pool_options *options, struct error *error)
{
    struct pool *pool = calloc(1, sizeof *pool);
    if (!pool) {
        error_no_memory(error);
        return NULL;
    }
    *pool = (struct pool){.loop = loop, .options = *options};
    list_init(&pool->spent);
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct line *line = &pool->lines[flavor];
        *line = (struct line){.pool = pool, .flavor = flavor};
        list_init(&line->starting.items);
        list_init(&line->idle.items);
        list_init(&line->waiting.items);
    }
    error_no_memory(error);
    pool->worker_path = options->worker_path ? strdup(options->worker_path) : locate_worker(error);
    pool->tidy_timer = timer_new(loop, tidy, pool);
    pool->shrink_timer = timer_new(loop, shrink, pool);
    if (!pool->worker_path || !pool->tidy_timer || !pool->shrink_timer) {
        pool_close(pool);
        return NULL;
    }
    pool->lines[FLAVOR_PLAIN].warm_target = options->size;
    tidy_now(pool);
    return pool;
}

void pool_close(struct pool *pool)
{
    if (!pool)
        return;
    destroy_spent(pool);
    for (struct line *line = pool->lines; line < pool->lines + FLAVOR_COUNT; line++) {
        retire_zygote(line);
        while (line->starting.count)
            destroy_first(&line->starting);
        while (line->idle.count)
            destroy_first(&line->idle);
    }
    timer_free(pool->tidy_timer);
    timer_free(pool->shrink_timer);
    free(pool->worker_path);
    free(pool);
}

struct pool_stats pool_stats(const struct pool *pool)
{
    struct pool_stats stats = pool->stats;
    for (const struct line *line = pool->lines; line < pool->lines + FLAVOR_COUNT; line++) {
        stats.idle += line->idle.count;
        stats.starting += supply(line) - line->idle.count;
        stats.waiting += line->waiting.count;
    }
    return stats;
}

struct lease *pool_lease(struct pool *pool, enum flavor flavor, const struct lease_handler *handler,
                         void *owner, struct error *error)
{
    struct line *line = &pool->lines[flavor];
    if (pool->stats.leased + pool_stats(pool).waiting >= pool->options.max + pool->options.queue) {
        pool->stats.refusals++;
        error_as(
            error, ERROR_BUSY,
            "hutch is busy: all %zu workers are taken and %zu more runs wait; try again shortly",
            pool->options.max, pool->options.queue);
        return NULL;
    }
    struct lease *lease = malloc(sizeof *lease);
    if (!lease) {
        error_no_memory(error);
        return NULL;
    }
    *lease = (struct lease){.line = line, .handler = handler, .owner = owner};
    list_init(&lease->link);
    if (line->idle.count) {
        /* The newest, whose pages are the likeliest to be in a cache still. */
        struct worker *worker = CONTAINER_OF(line->idle.items.previous, struct worker, link);
        dequeue(&line->idle, &worker->link);
        assign(lease, worker);
        pool->stats.warm_starts++;
    } else {
        enqueue(&line->waiting, &lease->link);
        grow(line);
        pool->stats.cold_starts++;
    }
    tidy_soon(line, TIDY_AFTER_LEASE_MS);
    return lease;
}

bool lease_is_ready(const struct lease *lease)
{
    return lease->worker != NULL;
}

void lease_release(struct lease *lease)
{
    if (!lease)
        return;
    struct line *line = lease->line;
    struct worker *worker = lease->worker;
    if (worker) {
        worker->line = NULL;
        worker->lease = NULL;
        worker->user = NULL;
        list_append(&line->pool->spent, &worker->link);
        line->pool->stats.leased--;
        timer_stop(line->pool->tidy_timer);
        tidy_soon(line, TIDY_AFTER_RELEASE_MS);
    } else if (!list_empty(&lease->link)) {
        dequeue(&line->waiting, &lease->link);
    }
    free(lease);
}

void lease_send(struct lease *lease, const struct frame *frames, size_t count)
{
    worker_send(lease->worker, frames, count);
}

size_t lease_backlog(const struct lease *lease)
{
    return channel_backlog(lease->worker->channel);
}

double lease_cpu_ms(const struct lease *lease)
{
    return worker_cpu_ms(lease->worker);
}

void lease_kill(struct lease *lease)
{
    if (lease->worker)
        process_signal(lease->worker->process, SIGKILL);
}

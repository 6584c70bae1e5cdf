/* Keeps each flavor supplied with workers, and does so when no short run is in the way. */
#include "pool/state.h"

#include "base/timer.h"
#include "pool/zygote.h"

enum {
    /* All of a zygote's workers share its address layout, which only a new zygote changes. */
    FORKS_PER_ZYGOTE = 4096,
    /* Killing and forking compete with a run for the cores, so they wait for a short one to end. */
    TIDY_AFTER_RELEASE_MS = 1,
    TIDY_AFTER_LEASE_MS = 2,
    SHRINK_AFTER_MS = 5000,
    MAX_EXTRA_WARM = 8,
    /* Once leases queue up the cores are all busy, and a warm-up takes more than it gives back. */
    RUSH_MS = 100,
};

/*
 * How long a line rests after each failure in a row. A lack of descriptors or processes passes as
 * soon as the workers that were just killed are gone, so trying again at once proves little.
 */
static const double rest_ms[] = {0, 5, 50, 500};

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

static void destroy_all(struct queue *queue)
{
    while (queue->count)
        destroy_first(queue);
}

size_t supply_count(const struct line *line)
{
    return line->idle.count + line->starting.count +
           (line->zygote ? zygote_open_requests(line->zygote) : 0);
}

bool supply_is_rushed(const struct pool *pool)
{
    return pool_stats(pool).waiting || uv_now(pool->loop) < pool->rush_ends_at;
}

static bool is_full(const struct pool *pool)
{
    size_t alive = pool->stats.leased;
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        alive += supply_count(&pool->lines[i]) + pool->lines[i].restored.count;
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
    bool urgent = supply_is_rushed(pool) || (line->warm_target && !supply_count(line));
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

/* Then it asks for nothing until the next lease, so that an idle hutch stays idle. */
static bool has_given_up(const struct line *line)
{
    return line->failures > COUNT_OF(rest_ms);
}

/* One failure may be bad luck. After a few in a row, those who wait are told. */
static void note_failure(struct line *line, const char *why)
{
    /* The requests that were under way together fail together, and count once. */
    if (timer_running(line->rest_timer))
        return;
    line->failures++;
    if (!has_given_up(line)) {
        timer_start(line->rest_timer, rest_ms[line->failures - 1]);
        return;
    }
    if (supply_count(line))
        return; /* one that is on its way may yet arrive */
    struct error error;
    error_set(&error, "cannot start a worker: %s", why);
    for (size_t left = line->waiting.count; left && line->waiting.count; left--) {
        struct lease *lease = take_waiting(line);
        lease->handler->on_lost(lease->owner, LOSS_NO_WORKER, error.message);
    }
}

static void keep_restored(struct worker *worker)
{
    struct line *line = worker->line;
    list_remove(&worker->link);
    worker->is_spent = false;
    /* The queue keeps its order: one that cannot serve its head makes way for one that can. */
    struct lease *first = CONTAINER_OF(line->waiting.items.next, struct lease, link);
    if (line->waiting.count && strcmp(first->kin, worker->kin) == 0) {
        assign(take_waiting(line), worker);
        first->handler->on_ready(first->owner);
        return;
    }
    enqueue(&line->restored, &worker->link);
    timer_start(line->pool->shrink_timer, SHRINK_AFTER_MS);
}

static void on_worker_ready(struct worker *worker)
{
    struct line *line = worker->line;
    if (worker->is_spent) {
        keep_restored(worker);
        return;
    }
    dequeue(&line->starting, &worker->link);
    if (has_given_up(line))
        tidy_now(line->pool);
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
    if (worker->is_spent)
        return;
    /* Each crash may teach an attacker a little of the layout that the next worker would share. */
    line->zygote_is_suspect |= worker_faulted(worker);
    tidy_now(line->pool);
    if (worker->lease) {
        worker->lease->handler->on_lost(worker->lease->owner, loss, why);
        return;
    }
    dequeue(worker->kin     ? &line->restored
            : worker->ready ? &line->idle
                            : &line->starting,
            &worker->link);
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
    if (supply_count(line) < line->waiting.count + line->warm_target)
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
    struct zygote_launch launch = {pool->worker_path, line->flavor,
                                   pool->options.resets && line->flavor == FLAVOR_PLAIN};
    struct error error;
    if (timer_running(line->rest_timer) || has_given_up(line))
        return false;
    if (line->zygote && zygote_total_requests(line->zygote) >= FORKS_PER_ZYGOTE) {
        if (zygote_open_requests(line->zygote))
            return false;
        retire_zygote(line);
    }
    if (!line->zygote)
        line->zygote = zygote_open(pool->loop, &launch, &handler, line, &error);
    if (!line->zygote)
        note_failure(line, error.message);
    struct zygote_request request = {pool->options.niceness, supply_is_rushed(pool)};
    return line->zygote && zygote_request(line->zygote, request);
}

/* A lease that waits matters more than another flavor's warm worker. */
static bool make_room(struct pool *pool)
{
    for (struct line *line = pool->lines; line < pool->lines + FLAVOR_COUNT && is_full(pool);
         line++)
        if (line->restored.count || line->idle.count)
            destroy_first(line->restored.count ? &line->restored : &line->idle);
    return !is_full(pool);
}

static void supply_the_waiting(struct line *line)
{
    if (line->zygote_is_suspect) {
        line->zygote_is_suspect = false;
        retire_zygote(line);
        destroy_all(&line->idle);
        destroy_all(&line->restored);
    }
    /* Leases that came after the last failure get attempts of their own. */
    if (has_given_up(line) && line->waiting.count && !supply_count(line))
        line->failures = 0;
    while (supply_count(line) < line->waiting.count && make_room(line->pool) &&
           request_worker(line))
        continue;
}

static void keep_warm(struct line *line)
{
    while (line->idle.count > line->warm_target)
        destroy_first(&line->idle);
    while (supply_count(line) < line->waiting.count + line->warm_target && !is_full(line->pool) &&
           request_worker(line))
        continue;
}

static void destroy_spent(struct pool *pool)
{
    LIST_EACH(link, &pool->spent)
        worker_close(CONTAINER_OF(link, struct worker, link));
}

void supply_tidy(void *owner)
{
    struct pool *pool = owner;
    pool->first_line++;
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        supply_the_waiting(&pool->lines[(pool->first_line + i) % FLAVOR_COUNT]);
    destroy_spent(pool);
    for (size_t i = 0; i < FLAVOR_COUNT; i++)
        keep_warm(&pool->lines[i]);
}

void supply_shrink(void *owner)
{
    struct pool *pool = owner;
    for (struct line *line = pool->lines; line < pool->lines + FLAVOR_COUNT; line++) {
        if (line->warm_target > pool->options.size)
            line->warm_target = pool->options.size;
        destroy_all(&line->restored);
    }
    supply_tidy(pool);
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

/* The newest is the likeliest to be in a cache still. */
static struct worker *take_newest(struct queue *queue, const char *kin)
{
    for (struct list *link = queue->items.previous; link != &queue->items; link = link->previous) {
        struct worker *worker = CONTAINER_OF(link, struct worker, link);
        if (!worker->kin || strcmp(worker->kin, kin) == 0) {
            dequeue(queue, link);
            return worker;
        }
    }
    return NULL;
}

void supply_serve(struct lease *lease)
{
    struct line *line = lease->line;
    struct worker *worker = take_newest(&line->restored, lease->kin);
    if (!worker)
        worker = take_newest(&line->idle, lease->kin);
    if (worker) {
        assign(lease, worker);
        line->pool->stats.warm_starts++;
    } else {
        enqueue(&line->waiting, &lease->link);
        if (line->waiting.count > 1)
            line->pool->rush_ends_at = uv_now(line->pool->loop) + RUSH_MS;
        grow(line);
        line->pool->stats.cold_starts++;
    }
    tidy_soon(line, TIDY_AFTER_LEASE_MS);
}

void supply_take_back(struct worker *worker, bool may_return)
{
    struct pool *pool = worker->line->pool;
    if (may_return && !worker->kin)
        worker->kin = strdup(worker->lease->kin);
    if (may_return && worker->kin)
        worker_await_restoration(worker);
    if (!worker->lease->ends_later)
        timer_stop(pool->tidy_timer);
    worker->is_spent = true;
    worker->lease = NULL;
    worker->user = NULL;
    list_append(&pool->spent, &worker->link);
    pool->stats.leased--;
    tidy_soon(worker->line, TIDY_AFTER_RELEASE_MS);
}

bool supply_init(struct line *line, struct pool *pool, enum flavor flavor)
{
    *line = (struct line){
        .pool = pool,
        .flavor = flavor,
        .warm_target = flavor == FLAVOR_PLAIN ? pool->options.size : 0,
        .rest_timer = timer_new(pool->loop, supply_tidy, pool),
    };
    list_init(&line->starting.items);
    list_init(&line->idle.items);
    list_init(&line->restored.items);
    list_init(&line->waiting.items);
    return line->rest_timer != NULL;
}

void supply_close(struct pool *pool)
{
    destroy_spent(pool);
    for (struct line *line = pool->lines; line < pool->lines + FLAVOR_COUNT; line++) {
        timer_free(line->rest_timer);
        retire_zygote(line);
        destroy_all(&line->starting);
        destroy_all(&line->idle);
        destroy_all(&line->restored);
    }
}

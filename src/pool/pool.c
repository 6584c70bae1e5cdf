#include "pool/state.h"

#include <signal.h>

#include "base/channel.h"
#include "base/timer.h"
#include "pool/locate.h"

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
        has_supplies &= supply_init(&pool->supplies[flavor], pool, flavor);
    error_no_memory(error);
    pool->worker_path = options->worker_path ? strdup(options->worker_path) : locate_worker(error);
    pool->maintenance_timer = timer_new(loop, supply_maintain, pool);
    pool->shrink_timer = timer_new(loop, supply_shrink, pool);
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
    supply_close(pool);
    timer_free(pool->maintenance_timer);
    timer_free(pool->shrink_timer);
    free(pool->worker_path);
    uv_close((uv_handle_t *)&pool->spinner, on_closed);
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

struct lease *pool_lease(struct pool *pool, enum flavor flavor, const struct lease_handler *handler,
                         void *owner, struct error *error)
{
    return pool_lease_reusable(pool, flavor, "", handler, owner, error);
}

struct lease *pool_lease_reusable(struct pool *pool, enum flavor flavor, const char *reuse_key,
                                  const struct lease_handler *handler, void *owner,
                                  struct error *error)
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
    supply_serve(lease);
    return lease;
}

bool lease_is_ready(const struct lease *lease)
{
    return lease->worker != NULL;
}

static void end_lease(struct lease *lease, bool may_return)
{
    uv_idle_stop(&lease->supply->pool->spinner);
    if (lease->worker)
        supply_take_back(lease->worker, may_return);
    else if (!list_empty(&lease->link))
        dequeue(&lease->supply->waiting, &lease->link);
    free(lease);
}

void lease_release(struct lease *lease)
{
    if (lease)
        end_lease(lease, false);
}

void lease_release_later(struct lease *lease)
{
    lease->ends_later = true;
    end_lease(lease, false);
}

void lease_release_clean(struct lease *lease)
{
    end_lease(lease, lease->reuse_key[0] != '\0');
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

void lease_send(struct lease *lease, const struct frame *frames, size_t count)
{
    struct pool *pool = lease->supply->pool;
    worker_send(lease->worker, frames, count);
    if (!supply_is_saturated(pool) && spin_start(&pool->spin))
        uv_idle_start(&pool->spinner, on_spin);
}

size_t lease_backlog(const struct lease *lease)
{
    return channel_backlog(lease->worker->channel);
}

void lease_pause(struct lease *lease, bool paused)
{
    if (lease->worker)
        channel_pause(lease->worker->channel, paused);
}

struct buf lease_take_input(struct lease *lease)
{
    return channel_take_input(lease->worker->channel);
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

void lease_kill_and_drain(struct lease *lease)
{
    lease_kill(lease);
    channel_catch_up(lease->worker->channel);
}

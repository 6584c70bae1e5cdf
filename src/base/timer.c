#include "base/timer.h"

#include <stdlib.h>

struct timer {
    uv_timer_t handle;
    void (*on_fire)(void *owner);
    void *owner;
};

struct timer *timer_new(uv_loop_t *loop, void (*on_fire)(void *owner), void *owner)
{
    struct timer *timer = malloc(sizeof *timer);
    if (!timer)
        return NULL;
    *timer = (struct timer){.on_fire = on_fire, .owner = owner};
    uv_timer_init(loop, &timer->handle);
    timer->handle.data = timer;
    return timer;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void timer_free(struct timer *timer)
{
    if (timer)
        uv_close((uv_handle_t *)&timer->handle, on_closed);
}

static void on_due(uv_timer_t *handle)
{
    struct timer *timer = handle->data;
    timer->on_fire(timer->owner);
}

void timer_start(struct timer *timer, double delay_ms)
{
    uv_update_time(timer->handle.loop);
    uv_timer_start(&timer->handle, on_due, delay_ms > 0 ? (uint64_t)(delay_ms + 0.999) : 0, 0);
}

void timer_stop(struct timer *timer)
{
    uv_timer_stop(&timer->handle);
}

void timer_unref(struct timer *timer)
{
    uv_unref((uv_handle_t *)&timer->handle);
}

bool timer_running(const struct timer *timer)
{
    return uv_is_active((const uv_handle_t *)&timer->handle);
}

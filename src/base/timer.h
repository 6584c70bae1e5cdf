/* A one-shot timer on the loop that its owner may free at any moment, even from its callback. */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct timer;

/* NULL if memory ran out. */
struct timer *timer_new(uv_loop_t *loop, void (*on_fire)(void *owner), void *owner);
void timer_free(struct timer *timer);

/* Replaces any earlier start. The loop's clock is coarse: it may fire a millisecond early. */
void timer_start(struct timer *timer, double delay_ms);
void timer_stop(struct timer *timer);
/* The timer alone will not keep the loop running. */
void timer_unref(struct timer *timer);
bool timer_running(const struct timer *timer);

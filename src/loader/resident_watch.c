/* A worker's CPU time, as the kernel counts it, and how long it may linger. It has no say. */
#include <math.h>

#include "base/clock.h"
#include "base/timer.h"
#include "loader/resident_internal.h"

enum {
    LEAST_WAIT_MS = 2,
    MOST_WAIT_MS = 1000,
    /* CPU time for what is done outside of any invocation, from one to the next. */
    ALLOWANCE_MS = 1000,
    /* How long an invocation may go on once it has answered, for `waitUntil`. */
    LINGER_MS = 30000,
    /* And how much longer, once it has been told to end. */
    GRACE_MS = 30000,
    HELD_MS = 10 * 60 * 1000,
    MAX_WAIT_FOR_ROOM_MS = 10000,
};

static struct invocation *payer_of(const struct resident *resident)
{
    bool is_serving = resident->phase == RESIDENT_SERVING;
    return is_serving && resident->running ? resident->running->payer : NULL;
}

static double cpu_left(const struct resident *resident)
{
    const struct invocation *payer = payer_of(resident);
    return payer ? payer->limits.cpu_ms - payer->spent.cpu_ms : resident->allowance_ms;
}

static bool has_process(const struct resident *resident)
{
    return resident->phase == RESIDENT_STARTING || resident->phase == RESIDENT_SERVING;
}

bool resident_bill(struct resident *resident)
{
    struct invocation *payer = payer_of(resident);
    double used = fmax(0, lease_cpu_ms(resident->lease) - resident->cpu_seen_ms);
    resident->cpu_seen_ms += used;
    if (payer)
        payer->spent.cpu_ms += used;
    else
        resident->allowance_ms -= used;
    if (cpu_left(resident) >= 0)
        return true;

    struct error error;
    if (payer)
        error_set(&error, "The worker exceeded its CPU time limit of %.0f ms.",
                  payer->limits.cpu_ms);
    else
        error_set(&error, "The worker exceeded its CPU time limit %s.",
                  resident->phase == RESIDENT_STARTING ? "while it started" : "between requests");
    resident_stop(resident, OUTCOME_CPU, error.message);
    return false;
}

void resident_watch_within(struct resident *resident, double delay_ms)
{
    double due = clock_steady_ms() + delay_ms;
    if (timer_running(resident->watchdog) && resident->watchdog_due <= due)
        return;
    resident->watchdog_due = due;
    timer_start(resident->watchdog, delay_ms);
}

void resident_watch_soon(struct resident *resident)
{
    resident_watch_within(resident, 0);
}

void resident_arm(struct resident *resident)
{
    /* One thread cannot use CPU time faster than wall time passes. */
    double left = has_process(resident) ? cpu_left(resident) : MOST_WAIT_MS;
    resident_watch_within(resident, fmax(LEAST_WAIT_MS, fmin(left, MOST_WAIT_MS)));
}

void resident_on_opened(void *owner, struct invocation *invocation)
{
    struct resident *resident = owner;
    resident->logged_bytes = 0;
    if (resident->phase == RESIDENT_SERVING)
        resident->allowance_ms = ALLOWANCE_MS;
    if (!resident->running || resident->running->left) {
        resident->running = invocation;
        resident_arm(resident);
    }
}

void resident_bill_the_oldest(struct resident *resident)
{
    resident->running = NULL;
    LIST_EACH(link, &resident->peer.invocations) {
        struct invocation *invocation = CONTAINER_OF(link, struct invocation, link);
        if (!invocation->left) {
            resident->running = invocation;
            break;
        }
    }
    resident_arm(resident);
}

void resident_on_closed(void *owner, struct invocation *invocation)
{
    struct resident *resident = owner;
    if (resident->running == invocation)
        resident_bill_the_oldest(resident);
    if (!list_empty(&resident->peer.invocations))
        return;
    resident->called_at = clock_steady_ms();
    loader_review(resident->peer.loader);
    if (!resident->object.references)
        resident_watch_soon(resident);
}

static void expire(struct resident *resident, struct invocation *invocation)
{
    if (!invocation->expired)
        resident_send(resident, &(struct frame){FRAME_EXPIRE, .id = invocation->entry.id});
    invocation->expired = true;
}

void resident_on_stall(struct resident *resident)
{
    if (resident->phase == RESIDENT_STARTING) {
        resident_stop(resident, OUTCOME_START_FAILED,
                      "Failed to start the worker: a top-level await can never settle.");
        return;
    }
    /* One that has handed out a stub may yet be woken by a call to it. */
    LIST_EACH(link, &resident->peer.invocations) {
        struct invocation *invocation = CONTAINER_OF(link, struct invocation, link);
        if (!invocation->exports && !invocation->left)
            expire(resident, invocation);
    }
}

static void expire_the_lingering(struct resident *resident, double now)
{
    LIST_EACH(link, &resident->peer.invocations) {
        struct invocation *invocation = CONTAINER_OF(link, struct invocation, link);
        if (invocation->requests || invocation->exports || invocation->left)
            continue;
        if (now - invocation->answered_at > LINGER_MS + GRACE_MS)
            resident->doom = "The worker went on after its request had ended.";
        else if (now - invocation->answered_at > LINGER_MS)
            expire(resident, invocation);
    }
}

static bool is_unwanted(const struct resident *resident, double now)
{
    const struct peer *peer = &resident->peer;
    bool is_wanted = resident->object.references;
    if (list_empty(&peer->invocations))
        return !is_wanted ||
               (resident->plan.holder && now - resident->called_at > peer->loader->options.idle_ms);
    /* Stubs keep their worker, but not for ever: it may be the one that holds them. */
    return (peer->rank == PEER_CHILD || !is_wanted) && !peer->serving_others &&
           now - peer->served_other_at > HELD_MS;
}

void resident_watch(void *owner)
{
    struct resident *resident = owner;
    double now = clock_steady_ms();
    if (resident->is_untold)
        resident_tell_holder(resident);
    if (resident->phase == RESIDENT_COLD && !resident->object.references) {
        resident_free(resident);
        return;
    }
    if (has_process(resident) && !resident_bill(resident))
        return;
    expire_the_lingering(resident, now);
    if (resident->phase == RESIDENT_WAITING && now - resident->called_at > MAX_WAIT_FOR_ROOM_MS &&
        resident->peer.rank == PEER_CHILD)
        resident->doom = "Too many workers are busy at once, so this one could not start.";

    if (resident->doom)
        resident_stop(resident, OUTCOME_CRASH, resident->doom);
    else if (is_unwanted(resident, now))
        resident_stop(resident, OUTCOME_EVICTED, "The worker was evicted.");
    else
        resident_arm(resident);
}

/* Confined workers, made ahead of demand and handed out as leases. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "wire/frame.h"
#include "wire/worker.h"

struct pool;
struct lease;

struct pool_options {
    size_t size;             /* workers kept warm, for each flavor in use */
    size_t max;              /* workers alive at once */
    size_t queue;            /* leases that may wait once `max` workers are taken */
    const char *worker_path; /* NULL to look beside this program or library */
    uint8_t niceness;        /* how much lower a worker's CPU priority is than ours */
    bool resets;             /* `isolation: "reset"`: see pool_lease_among */
};

#define POOL_DEFAULTS ((struct pool_options){.size = 2, .max = 64, .queue = 1024})

struct pool_stats {
    size_t idle, starting, leased, waiting;
    uint64_t warm_starts, cold_starts, refusals;
};

struct pool *pool_open(uv_loop_t *loop, const struct pool_options *options, struct error *error);
/* Every lease must be released first. Not from inside a lease's callback. */
void pool_close(struct pool *pool);
struct pool_stats pool_stats(const struct pool *pool);

enum lease_loss {
    LOSS_NO_WORKER, /* none could be made */
    LOSS_UNUSED,    /* it died before it read anything, so another can take its place */
    LOSS_CRASH,     /* it died, or `admit` refused a frame */
};

/* Called from the loop only. The owner may release the lease inside any of them. */
struct lease_handler {
    /* A lease that was not ready at once now is. */
    void (*on_ready)(void *owner);
    /* Judges a header before its body is awaited, maybe twice. False kills the worker. */
    bool (*admit)(void *owner, const struct frame_header *header);
    /* Nothing in the frame has been checked, and it is gone when this returns. */
    void (*on_frame)(void *owner, const struct frame *frame);
    /* The last callback. The lease must still be released. */
    void (*on_lost)(void *owner, enum lease_loss loss, const char *why);
};

/* Claims a worker. NULL with ERROR_BUSY if the queue is full. */
struct lease *pool_lease(struct pool *pool, enum flavor flavor, const struct lease_handler *handler,
                         void *owner, struct error *error);
/*
 * For a pool that resets. The worker may have served earlier leases that gave the same `kin`, and
 * after lease_release_clean it may serve later ones. Their setups must have the same limits.
 */
struct lease *pool_lease_among(struct pool *pool, enum flavor flavor, const char *kin,
                               const struct lease_handler *handler, void *owner,
                               struct error *error);
bool pool_resets(const struct pool *pool);

bool lease_is_ready(const struct lease *lease);
/* Gives up the claim and destroys the worker. */
void lease_release(struct lease *lease);
/* The same, for one that makes way for a new lease, whose work its end must not hold up. */
void lease_release_later(struct lease *lease);
/* The same, from the frame that brought a run's value. */
void lease_release_clean(struct lease *lease);

/* For a ready lease. The frames go in one write, and the first ever sent is FRAME_SETUP. */
void lease_send(struct lease *lease, const struct frame *frames, size_t count);
/* Bytes sent that the worker has not read. */
size_t lease_backlog(const struct lease *lease);
/* The CPU time that the worker has used since it was ready, as the kernel counts it. */
double lease_cpu_ms(const struct lease *lease);
/* Kills the worker now. A release alone may let it live for a millisecond more. */
void lease_kill(struct lease *lease);
/* For a ready lease, and not from a callback: kills, then hands over the frames still unread. */
void lease_hear_out(struct lease *lease);

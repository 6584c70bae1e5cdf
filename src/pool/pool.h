/* Confined workers, made ahead of demand and handed out as leases. */
#pragma once

#include <uv.h>

#include "base/buf.h"
#include "base/error.h"
#include "wire/frame.h"
#include "wire/worker.h"

struct pool;
struct lease;

struct pool_options {
    size_t size;             /* workers kept warm, for each flavor in use */
    size_t max;              /* workers alive at once */
    size_t queue;            /* leases that may wait once `max` workers are taken */
    size_t session_idle_ms;  /* how long a session keeps its worker between runs */
    const char *worker_path; /* NULL to look beside this program or library */
    uint8_t niceness;        /* how much lower a worker's CPU priority is than ours */
    bool resets;             /* `isolation: "reset"`: see pool_lease */
};

#define POOL_DEFAULTS \
    ((struct pool_options){.size = 2, .max = 64, .queue = 1024, .session_idle_ms = 120000})

struct pool_stats {
    size_t idle, starting, leased, waiting;
    uint64_t warm_starts, cold_starts, refusals;
};

struct pool *pool_open(uv_loop_t *loop, const struct pool_options *options, struct error *error);
/* Every lease must be released first. Not from inside a lease's callback. */
void pool_close(struct pool *pool);
struct pool_stats pool_stats(const struct pool *pool);

enum lease_loss {
    LOSS_NO_WORKER, /* no worker could be made */
    LOSS_UNUSED,    /* the worker died before it read anything, so another can take its place */
    LOSS_CRASH,     /* the worker died, or `admit` refused a frame */
};

/* Called from the loop only. The owner may release the lease inside any of them. */
struct lease_handler {
    /* The lease now has its worker. Not called if it had one from the start. */
    void (*on_ready)(void *owner);
    /* Judges a header before its body is awaited, maybe twice. False kills the worker. */
    bool (*admit)(void *owner, const struct frame_header *header);
    /* Nothing in the frame has been checked, and it is gone when this returns. */
    void (*on_frame)(void *owner, const struct frame *frame);
    /* The last callback. The lease must still be released. */
    void (*on_lost)(void *owner, enum lease_loss loss, const char *why);
};

/*
 * Claims a worker. NULL with ERROR_BUSY if the queue is full.
 *
 * `reuse_key` is "" for a new worker that is not to be used again. In a pool that resets, the
 * worker may have served earlier leases with the same key, and after RELEASE_REUSABLE it may serve
 * later ones. Their setups must have the same limits.
 */
struct lease *pool_lease(struct pool *pool, enum flavor flavor, const char *reuse_key,
                         const struct lease_handler *handler, void *owner, struct error *error);
bool pool_resets(const struct pool *pool);

bool lease_is_ready(const struct lease *lease);

enum worker_release {
    RELEASE_BUSY,     /* the worker may be running code, so it is killed now */
    RELEASE_IDLE,     /* it is killed within a millisecond */
    RELEASE_EVICTED,  /* it is idle, and is killed after the worker that replaces it has started */
    RELEASE_REUSABLE, /* from the frame with a run's value: it may be reset and used again */
};

/* Gives up the worker, or the wait for one. NULL is ignored. */
void lease_release(struct lease *lease, enum worker_release how);

/* The rest are for a lease that is ready. */

/* Sends whole frames, in one write. The first frame that a worker gets is FRAME_SETUP. */
void lease_send(struct lease *lease, const struct span *parts, size_t part_count,
                size_t frame_count);
/* Bytes sent that the worker has not read. */
size_t lease_backlog(const struct lease *lease);
/* Stops or resumes reading from the worker. Resume before the release. */
void lease_pause(struct lease *lease, bool paused);
/* Inside `on_frame`: hands over the memory that the frame is in. Free it only from the loop. */
struct buf lease_take_input(struct lease *lease);
/* The CPU time that the worker has used since it was ready, as the kernel counts it. */
double lease_cpu_ms(const struct lease *lease);
/* Kills the worker, then hands over the frames that are still unread. Not from a callback. */
void lease_kill_and_drain(struct lease *lease);

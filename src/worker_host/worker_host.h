/*
 * Hosts one worker process at a time for an owner, such as a run or a dynamic worker. It holds the
 * lease, checks each frame against the owner's permission table, fires the worker's timers, counts
 * its CPU time and memory, and kills it. The worker may be hostile, and has no say in any of that.
 *
 * A worker that dies before it has read anything, or that cannot read the code, is replaced, and
 * the new one is sent the same frames. The owner does not notice.
 */
#pragma once

#include "pool/pool.h"

struct worker_host;

/*
 * One row of a permission table. A frame that its row does not allow kills the worker. The host
 * acts on four kinds of frame itself, and then calls the row's `handle`, if there is one:
 *
 *   FRAME_IDLE           starts or stops the tick timer; dropped if a newer frame is on its way
 *   FRAME_USAGE          updates worker_host_usage
 *   FRAME_OUT_OF_MEMORY  fails with WORKER_OUT_OF_MEMORY
 *   FRAME_NEEDS_FLAVOR   takes a worker of that flavor instead, if no code has run
 */
struct frame_permission {
    unsigned states; /* allowed if this shares a bit with the owner's `state` */
    size_t max_size; /* of the JSON and the bytes together */
    /* The frame's contents are unchecked, and are gone when this returns. */
    void (*handle)(void *owner, const struct frame *frame);
    /* Optional, in place of `max_size`. May be asked twice, and may release the worker. */
    bool (*fits)(void *owner, const struct frame_header *header);
};

enum worker_failure {
    WORKER_UNAVAILABLE, /* no process could be had */
    WORKER_CRASHED,     /* it died, or broke the protocol */
    WORKER_OUT_OF_CPU,
    WORKER_OUT_OF_MEMORY,
};

/* Any callback may release the worker and acquire another. None may free the host. */
struct worker_host_handler {
    const struct frame_permission *permissions; /* FRAME_KIND_COUNT rows */
    unsigned (*state)(void *owner);
    /* The worker is already killed and released. */
    void (*on_failed)(void *owner, enum worker_failure failure, const struct error *why);
    /* Optional. The worker's timer is due, and FRAME_TICK is about to be sent. */
    void (*on_tick)(void *owner);
};

/* CPU time as the kernel counts it. */
struct cpu_account {
    double limit_ms, used_ms;
};

/* What the last worker reported of itself. */
struct worker_usage {
    uint64_t peak_memory_bytes, logs_dropped;
};

/* NULL if memory ran out. */
struct worker_host *worker_host_new(uv_loop_t *loop, struct pool *pool);
/* Kills the worker, if there is one. Takes NULL too. */
void worker_host_free(struct worker_host *host);

/*
 * Names the owner, who may change while the worker lives, as when it serves several runs in turn.
 * `max_backlog` is how many bytes the worker may leave unread.
 */
void worker_host_attach(struct worker_host *host, const struct worker_host_handler *handler,
                        void *owner, size_t max_backlog);
/*
 * Names who pays for CPU time from the last worker_host_charge on. The account is borrowed until
 * the next call or the release. Past its limit, the worker fails with WORKER_OUT_OF_CPU.
 */
void worker_host_set_account(struct worker_host *host, struct cpu_account *account);

/* Needs an owner and an account, and no worker. For `reuse_key`, or "", see pool_lease. */
MUST_USE bool worker_host_acquire(struct worker_host *host, enum flavor flavor,
                                  const char *reuse_key, struct error *error);
/* Charges the account, gives up the worker or the wait for one, and drops queued frames. */
void worker_host_release(struct worker_host *host, enum worker_release how);
/*
 * Kills the worker, and hands over the FRAME_LOGs and FRAME_USAGEs that it had already written.
 * Call it only from a timer, and release the worker next.
 */
void worker_host_kill_and_drain(struct worker_host *host);

/*
 * Sends the frames, or queues them until there is a worker. A worker's first frame is FRAME_SETUP,
 * and those that come with it share its write. False if the worker's backlog is too large, or
 * memory ran out. Never calls the owner.
 */
MUST_USE bool worker_host_send(struct worker_host *host, const struct frame *frames, size_t count);
/* Adds the CPU time since the last charge to the account. False if `on_failed` has been called. */
MUST_USE bool worker_host_charge(struct worker_host *host);

/*
 * Charges the account, and keeps the worker with no owner, until worker_host_attach. Meanwhile it
 * is killed if it does anything but say that it is idle.
 */
void worker_host_rest(struct worker_host *host);
/* Stops or resumes reading the worker's frames, if there is a worker. */
void worker_host_pause(struct worker_host *host, bool paused);
/* Inside a row's `handle`: hands over the frame's memory. Free it only from the loop. */
struct buf worker_host_take_input(struct worker_host *host);

bool worker_host_has_worker(const struct worker_host *host);
/* Whether the worker has handled every frame, and waits for another. */
bool worker_host_is_idle(const struct worker_host *host);
/* Whether a timer of the worker's is yet to fire. */
bool worker_host_has_timer(const struct worker_host *host);
/* Bytes sent that the worker has not read. */
size_t worker_host_backlog(const struct worker_host *host);
struct worker_usage worker_host_usage(const struct worker_host *host);

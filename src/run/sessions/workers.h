/*
 * This process's side of sessions: the order in which its runs ask for their turns, and the workers
 * that hold sessions' state between runs. A session's worker is only a cache of what the store has.
 */
#pragma once

#include "base/list.h"
#include "worker_host/worker_host.h"

struct session_workers;

/* A run's place in the queue of its session. */
struct session_waiter {
    struct list link;
    struct session_slot *slot; /* NULL unless it is in a queue */
    /* It has become the first. Called from inside session_waiter_leave. */
    void (*on_first)(struct session_waiter *waiter);
};

/* NULL if memory ran out. */
struct session_workers *session_workers_new(uv_loop_t *loop, struct pool *pool,
                                            const struct pool_options *options);
/* No run may be left. NULL is ignored, here and by the next two. */
void session_workers_free(struct session_workers *workers);
/* For one who is about to take a worker: ends the longest idle one of these, if the pool is full.
 */
void session_workers_make_room(struct session_workers *workers);
void session_workers_drop(struct session_workers *workers, const char *session_id);

/* A queue that is as long as the pool's may be is an ERROR_BUSY. */
MUST_USE bool session_waiter_join(struct session_waiter *waiter, struct session_workers *workers,
                                  const char *session_id, struct error *error);
bool session_waiter_is_first(const struct session_waiter *waiter);
/* Safe to repeat. */
void session_waiter_leave(struct session_waiter *waiter);

/* The session's worker, if it is alive and `last_run` is the last that it served. Otherwise NULL.
 */
struct worker_host *session_waiter_take_worker(struct session_waiter *waiter, const char *last_run);
/* Takes a resting worker, which has just served that run. */
void session_waiter_give_worker(struct session_waiter *waiter, struct worker_host *host,
                                const char *last_run);

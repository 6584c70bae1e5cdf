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
    void (*on_first)(void *owner); /* may be NULL */
    void *owner;
};

/* NULL if memory ran out. */
struct session_workers *session_workers_new(uv_loop_t *loop, struct pool *pool,
                                            const struct pool_options *options);
/* No run may be left. NULL is ignored, here and by the next two. */
void session_workers_free(struct session_workers *workers);
/* Call it before taking a worker. If the pool is full, it ends the longest idle session's. */
void session_workers_make_room(struct session_workers *workers);
void session_workers_drop(struct session_workers *workers, const char *session_id);

/* ERROR_BUSY if more runs wait for the session than `pool.queue` allows. */
MUST_USE bool session_waiter_join(struct session_waiter *waiter, struct session_workers *workers,
                                  const char *session_id, struct error *error);
bool session_waiter_is_first(const struct session_waiter *waiter);
/* Safe to repeat. */
void session_waiter_leave(struct session_waiter *waiter);

/* The session's worker, if it is alive and `last_run` is the last run that it served; or NULL. */
struct worker_host *session_waiter_take_worker(struct session_waiter *waiter, const char *last_run);
/* Takes a resting worker, which has just served that run. */
void session_waiter_give_worker(struct session_waiter *waiter, struct worker_host *host,
                                const char *last_run);

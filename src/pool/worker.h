/* The supervisor's side of one worker: its process, and the frames on its channel. */
#pragma once

#include <uv.h>

#include "base/list.h"
#include "base/process.h"
#include "pool/pool.h"

struct supply;
struct worker;

/* How a worker tells the pool what becomes of it. Called from the loop only. */
struct worker_handler {
    void (*on_ready)(struct worker *worker);
    /* The worker is dead, and all that it wrote has been delivered. */
    void (*on_gone)(struct worker *worker, enum lease_loss loss, const char *why);
};

struct lease {
    struct list link; /* while it waits */
    struct supply *supply;
    struct worker *worker; /* NULL while it waits */
    const struct lease_handler *handler;
    void *owner;
    char reuse_key[]; /* empty if the worker must be new, and is not to be used again */
};

struct worker {
    /* Set by the pool. */
    struct list link;
    struct supply *supply;
    struct lease *lease; /* which gets the worker's frames. Without one they are dropped */
    bool is_released;
    char *reuse_key; /* of the runs that it has served; NULL if it is new */

    const struct worker_handler *handler;
    struct process *process;
    struct channel *channel;
    clockid_t cpu_clock;
    double cpu_ms_when_ready;
    uint32_t frames_sent; /* since it was ready */
    bool ready, has_written, channel_ended, exited, died_unused;
    struct process_exit ending;
    char problem[256]; /* why we killed it, or why it gave up */
};

/* Takes both descriptors, and kills the process on failure. */
struct worker *worker_open(uv_loop_t *loop, pid_t pid, int channel, int pidfd,
                           const struct worker_handler *handler, struct error *error);
/* Kills the worker. Not from inside the handler of one of its frames. */
void worker_close(struct worker *worker);

/* Whether a fault or the seccomp filter ended the worker, as happens in an attempt to escape. */
bool worker_faulted(const struct worker *worker);

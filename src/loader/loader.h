/*
 * The broker for long-lived workers, on which `hutch dev` and the SDK's loader stand. It keeps
 * their number within bounds. resident.h is one worker, and peer.h its side of the RPC.
 */
#pragma once

#include "base/list.h"
#include "pool/pool.h"

struct loader_options {
    size_t max_children;             /* processes at once; leave some of the pool for others */
    size_t max_children_per_request; /* those that are busy with it at once */
    size_t child_memory_bytes, parent_memory_bytes;
    double idle_ms; /* after which a child is evicted */
};

#define LOADER_DEFAULTS ((struct loader_options){128, 64, 128 * MIB, 1024 * MIB, 60000})

struct loader {
    uv_loop_t *loop;
    struct pool *pool;
    struct loader_options options;

    /* Each resident is in one of these. */
    struct list running; /* the one least recently called is first */
    struct list waiting; /* for a process, while requests wait for it */
    struct list resting;
    size_t running_children, resident_count, code_bytes;
    struct timer *admitter;
};

/* The pool must outlive it. */
struct loader *loader_open(uv_loop_t *loop, struct pool *pool, const struct loader_options *options,
                           struct error *error);
/* Ends every worker, and fails their requests. Release all that was got from it first. */
void loader_close(struct loader *loader);

/* The most of a parent's memory that one child's answer, or all its requests, may take. */
size_t loader_max_weight(const struct loader *loader);

/* Starts the children that wait, as far as there is room or idle ones can make way. */
void loader_admit(struct loader *loader);
/* The same, soon. */
void loader_review(struct loader *loader);

/*
 * The broker for dynamic workers, which `hutch dev` and the SDK's loader use. This file keeps the
 * number of workers and of their processes within bounds. dynamic_worker.h is one worker, and
 * peer.h is its side of the RPC.
 */
#pragma once

#include "base/list.h"
#include "pool/pool.h"

struct loader_options {
    size_t max_children;             /* processes at once; leave some of the pool for others */
    size_t max_children_per_request; /* children that are busy with one request at once */
    size_t child_memory_bytes, parent_memory_bytes;
    double idle_ms; /* after which a child is evicted */
};

#define LOADER_DEFAULTS ((struct loader_options){128, 64, 128 * MIB, 1024 * MIB, 60000})

struct loader_context {
    uv_loop_t *loop;
    struct pool *pool;
    struct loader_options options;
};

/* The pool must outlive the loader. */
struct loader *loader_open(uv_loop_t *loop, struct pool *pool, const struct loader_options *options,
                           struct error *error);
/* Ends every worker, and fails their requests. Release every worker's object first. */
void loader_close(struct loader *loader);
const struct loader_context *loader_context(const struct loader *loader);

/* A worker's place in the loader. The worker embeds it, and sets the first two fields. */
struct loader_slot {
    const struct loader_slot_handler *handler;
    bool is_child;
    bool is_granted; /* it may have a process */
    size_t code_bytes;
    struct list link;
};

struct loader_slot_handler {
    void (*on_granted)(struct loader_slot *slot);
    bool (*is_idle)(struct loader_slot *slot);
    void (*evict)(struct loader_slot *slot, const char *why); /* must call loader_return_process */
    void (*destroy)(struct loader_slot *slot);                /* must call loader_remove */
};

MUST_USE bool loader_add(struct loader *loader, struct loader_slot *slot, struct error *error);
void loader_remove(struct loader *loader, struct loader_slot *slot);
/* Counts the worker's code toward the total. False if there is no room for it. */
MUST_USE bool loader_reserve_code(struct loader *loader, struct loader_slot *slot, size_t size);

/* `on_granted` follows: at once for a parent, and for a child when there is room. */
void loader_request_process(struct loader *loader, struct loader_slot *slot);
/* Gives up the process, or the wait for one. */
void loader_return_process(struct loader *loader, struct loader_slot *slot);
/* Makes the worker the last to be evicted. */
void loader_mark_used(struct loader *loader, struct loader_slot *slot);
/* Tells the loader that a worker has become idle, and so can make way for one that waits. */
void loader_note_idle(struct loader *loader);

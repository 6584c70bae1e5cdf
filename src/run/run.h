/* One run: code, capabilities and caps go in, and a run result comes out. */
#pragma once

#include <uv.h>

#include "run/caps.h"
#include "run/policy.h"
#include "run/provider.h"
#include "run/result.h"

struct pool;
struct run;

/* What all the runs of one loop share. */
struct run_context {
    uv_loop_t *loop;
    struct pool *pool;
};

/* What happens to a call that needs approval. */
enum approval_mode {
    APPROVAL_DENY,  /* it is rejected */
    APPROVAL_ALL,   /* it is approved */
    APPROVAL_PAUSE, /* `on_approval` is asked, and the clock stops */
    APPROVAL_LATER, /* the run ends as pending */
};

/*
 * All but `on_done` are optional. What they are given is borrowed for the call, and they may call
 * run_abort and run_decide. None is called from inside run_start.
 */
struct run_observer {
    void (*on_log)(void *owner, const struct log_entry *entry);
    /* A call has ended, one way or another. */
    void (*on_call)(void *owner, const struct call_record *call);
    void (*on_progress)(void *owner, const struct call_record *call,
                        const struct call_progress *progress);
    /* The gated calls that are outstanding together. Answer each with run_decide, now or later. */
    void (*on_approval)(void *owner, const struct call_record *const *calls, size_t count);
    /* Exactly once, and last. The run is freed when it returns. */
    void (*on_done)(void *owner, const struct run_result *result);
};

/* run_start copies the code, the input and the list of providers. The rest must outlive the run. */
struct run_request {
    struct span code;
    struct value input;
    struct caps caps;
    struct policy policy;
    enum approval_mode approval;
    const char *tenant; /* NULL outside the server */
    struct provider *const *providers;
    size_t provider_count;

    bool freeze;        /* freeze the built-in prototypes first */
    bool clone_value;   /* the final value keeps its structured-clone types */
    bool log_arguments; /* log entries also carry their arguments, as JSON */

    const struct run_observer *observer;
    void *owner;
};

/* NULL if it cannot start: ERROR_BUSY if the pool's queue is full, ERROR_INVALID for bad input. */
struct run *run_start(const struct run_context *context, const struct run_request *request,
                      struct error *error);
const char *run_id(const struct run *run);

/* Ends it as aborted, unless it is ending already. `on_done` follows, from the loop. */
void run_abort(struct run *run);
/* False if that call does not wait for approval. */
bool run_decide(struct run *run, uint32_t seq, bool approve);

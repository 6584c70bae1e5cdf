/* One run: code, capabilities and caps go in, and a run result comes out. */
#pragma once

#include <uv.h>

#include "run/answers.h"
#include "run/caps.h"
#include "run/policy.h"
#include "run/provider.h"
#include "run/regional.h"
#include "run/result.h"

struct budget;
struct grant_set;
struct pool;
struct run;
struct session_workers;
struct store;

struct run_request;

/*
 * Follows each start and each resume that this process carries out, whichever front asked for it,
 * but not a stored result that is only reported. It may not call into the run.
 */
struct run_monitor {
    /* Returns `watch`, or NULL not to follow the run. Its arguments last until `on_end`. */
    void *(*on_start)(void *owner, struct run *run, const struct run_request *request);
    void (*on_call)(void *watch, const struct call_record *call);
    void (*on_end)(void *watch, const struct run_result *result);
};

/* What all the runs of one loop share. */
struct run_context {
    uv_loop_t *loop;
    struct pool *pool;
    struct store *store; /* NULL to store nothing: a pending run then cannot be resumed */
    struct session_workers *session_workers; /* needed, with the store, for runs in sessions */
    const struct run_monitor *monitor;       /* optional */
    void *monitor_owner;
    /* Optional. Asked just before a call is sent: why it may no longer be made, or NULL. */
    const char *(*check_call)(void *owner, const struct provider *provider, const struct tool *tool,
                              bool is_gated);
    void *check_owner;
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
    /*
     * Exactly once, and last. The run is freed when it returns, and touches no provider again
     * unless that keeps a call_run_state: so an owner may free its own providers here.
     */
    void (*on_done)(void *owner, const struct run_result *result);
    /*
     * In place of `on_done`, when the store rules out a resume, a `retry_of` or an idempotency key:
     * run/stored.h has the kinds of error. If this is NULL, `on_done` gets it as a failed run.
     */
    void (*on_refused)(void *owner, const struct error *error);
};

/*
 * run_start copies the code, the input, the list of providers, `origin`, `retry_of` and
 * `idempotency_key`. The rest must outlive the run.
 */
struct run_request {
    struct span code;
    struct value input;
    struct caps caps;
    struct regional regional;
    struct policy policy;
    enum approval_mode approval;
    const char *tenant; /* NULL outside the server */
    struct provider *const *providers;
    size_t provider_count;
    struct grant_set *connection_grants; /* where SCOPE_CONNECTION is kept; NULL if nowhere */

    bool freeze;              /* freeze the built-in prototypes first */
    bool strict;              /* the code is strict, as if it began with "use strict" */
    bool gives_whole_results; /* an MCP call gives its result as the server sent it */
    bool clone_value;         /* the final value keeps its structured-clone types */
    bool log_arguments;       /* log entries also carry their arguments, as JSON */

    /*
     * A JSON object that is stored with the run, for the front that will resume it: its own name
     * as `front`, and what it needs to set up the same providers again. No secrets. May be absent.
     */
    struct span origin;
    /* A stored run of this tenant that has ended. Its effects are not repeated. */
    const char *retry_of;
    /*
     * If the tenant has a stored run with this key, nothing starts, and this acts as run_resume of
     * that run: so take the id from the result. Other code, input or origin is an ERROR_CONFLICT.
     */
    const char *idempotency_key;
    /* The tenant's session whose variables the run shares; or NULL. Such a run is always stored. */
    const char *session;
    bool keep; /* store it even if it only reads */

    struct budget *tenant_budget; /* optional: charged with all that is held for the run */
    bool may_stay_dormant;        /* see run/dormant.h */
    bool refuses_without_worker;  /* if no worker can be had, `on_refused` gets an ERROR_BUSY */

    const struct run_observer *observer;
    void *owner;
};

/* NULL if it cannot start: ERROR_BUSY if the pool's queue is full, ERROR_INVALID for bad input. */
struct run *run_start(const struct run_context *context, const struct run_request *request,
                      struct error *error);
const char *run_id(const struct run *run);

/* Ends it as aborted, unless it is ending already. `on_done` follows, from the loop. */
void run_abort(struct run *run);
/* False if the observer is not being asked about that call, or the answer is no decision. */
bool run_decide(struct run *run, const struct answer *decision);
/* From now on it is stored, as if its request had `keep`: for a run whose client stops waiting. */
void run_keep(struct run *run);
/* Inside `on_done`: takes the memory of the run's own value. Empty for a stored result. */
struct buf run_take_value(struct run *run);
/* Whether it is in the store, or on its way there. */
bool run_is_stored(const struct run *run);

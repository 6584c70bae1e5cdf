/*
 * libhutch: runs untrusted JavaScript or TypeScript in a confined process, with functions of yours.
 *
 * Each sandbox has a thread of its own, which never runs your code: callbacks come only from inside
 * hutch_run_wait, hutch_dispatch and hutch_close. The library installs no signal handler, never
 * exits, and never forks your memory into a worker. Any thread may call any function, unless its
 * comment says otherwise. A child of fork() must not use its parent's sandbox.
 *
 * Texts are UTF-8 and end with a NUL. Those that you pass are copied. Values and options are JSON.
 */
#ifndef HUTCH_H
#define HUTCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HUTCH_API __attribute__((visibility("default")))

typedef struct hutch hutch;
typedef struct hutch_functions hutch_functions;
typedef struct hutch_call hutch_call;
typedef struct hutch_run hutch_run;

typedef enum hutch_error_kind {
    HUTCH_FAILED = 0,   /* nothing that the caller can mend */
    HUTCH_INVALID = 1,  /* a bad argument or config */
    HUTCH_BUSY = 2,     /* worth trying again later */
    HUTCH_MISSING = 3,  /* no such run, grant or session */
    HUTCH_CONFLICT = 4, /* it contradicts an earlier decision */
} hutch_error_kind;

/* Filled in by a call that returns NULL or false. Pass NULL to do without. */
typedef struct hutch_error {
    hutch_error_kind kind;
    char message[1024];
} hutch_error;

/* The library's version, such as "1.2.3". */
HUTCH_API const char *hutch_version(void);

/* The sandbox */

/* `config` is what a config file holds, or NULL for the defaults. No file of the user's is read. */
HUTCH_API hutch *hutch_open(const char *config, hutch_error *error);
/*
 * Aborts the runs, delivers their last callbacks and stops the workers. Runs, calls and sets of
 * functions stay valid until you free or answer them. Not from a callback, nor during
 * hutch_dispatch.
 */
HUTCH_API void hutch_close(hutch *sandbox);

/* Readable when hutch_dispatch has work. Poll it; never read or close it. */
HUTCH_API int hutch_fd(const hutch *sandbox);
/* Makes the callbacks that are due for runs begun with hutch_run_start. One thread at a time. */
HUTCH_API void hutch_dispatch(hutch *sandbox);

/* Your functions */

/* Answer the call exactly once, now or later. */
typedef void hutch_function(hutch_call *call, void *data);

/* An empty set, for any number of that sandbox's runs. NULL if memory ran out. */
HUTCH_API hutch_functions *hutch_functions_new(hutch *sandbox);
/*
 * Adds `sdk.<name>`, such as "orders.list", until a run or hutch_describe has been given the set.
 * `options` is NULL or {description, input, output, approval, durable, readOnly, positional}.
 */
HUTCH_API bool hutch_functions_add(hutch_functions *functions, const char *name,
                                   const char *options, hutch_function *function, void *data,
                                   hutch_error *error);
/* Runs that have the set keep it. */
HUTCH_API void hutch_functions_free(hutch_functions *functions);

/* TypeScript declarations of all that a guest could call, for you to free(). Blocks. */
HUTCH_API char *hutch_describe(hutch *sandbox, hutch_functions *functions, hutch_error *error);
/* The same, as one tenant's runs would see it. `options` is NULL or {tenant}. */
HUTCH_API char *hutch_describe_with(hutch *sandbox, hutch_functions *functions, const char *options,
                                    hutch_error *error);

/* What these return lasts until the call is answered. */
HUTCH_API const char *hutch_call_name(const hutch_call *call);
/* "null" if the guest gave no argument. */
HUTCH_API const char *hutch_call_input(const hutch_call *call);
HUTCH_API hutch_run *hutch_call_run(const hutch_call *call);
/* When the run's time is up, in milliseconds since 1970. */
HUTCH_API int64_t hutch_call_deadline(const hutch_call *call);
/* Whether the run has stopped waiting. The call must still be answered, to free it. */
HUTCH_API bool hutch_call_cancelled(const hutch_call *call);

/* Each answers the call and frees it. NULL is `undefined`; bad JSON is an error in the guest. */
HUTCH_API void hutch_call_return(hutch_call *call, const char *json);
/* `code`, such as "ENOENT", may be NULL. */
HUTCH_API void hutch_call_throw(hutch_call *call, const char *message, const char *code);

/* Runs */

typedef enum hutch_status {
    HUTCH_OK = 0,
    HUTCH_ERROR = 1,   /* the code threw */
    HUTCH_LIMIT = 2,   /* it passed a cap, or its worker died */
    HUTCH_ABORTED = 3, /* it was cancelled */
    HUTCH_PENDING = 4, /* it is stored, and waits for approval: see hutch_run_resume */
    HUTCH_REFUSED = 5, /* it could not begin: hutch_run_error says why */
    HUTCH_RUNNING = 6, /* it has not ended, or not begun */
} hutch_status;

/* A gated call. Answer it with hutch_run_decide, now or later. The texts last for the callback. */
typedef struct hutch_approval {
    uint32_t seq;
    const char *name;
    const char *input;   /* exactly the arguments that will be sent */
    const char *display; /* for a person: the same and any body, with control characters shown */
    size_t remaining;    /* how many more of this batch follow at once */
    const char *target;  /* for a person: the server or folder that it acts on; "" for yours */
} hutch_approval;

/* What an approval covers. */
typedef enum hutch_scope {
    HUTCH_SCOPE_CALL = 0,
    HUTCH_SCOPE_RUN = 1,    /* the call's function, for the rest of the run */
    HUTCH_SCOPE_ALWAYS = 2, /* and in later runs, until `hutch grants revoke` */
} hutch_scope;

/* `level` is "log", "info", "warn", "error" or "debug". The text may hold NULs. */
typedef void hutch_log_callback(hutch_run *run, const char *level, const char *text, size_t size);
typedef void hutch_approval_callback(hutch_run *run, const hutch_approval *approval);
typedef void hutch_done_callback(hutch_run *run);

/*
 * A run that has yet to begin. `functions` may be NULL. `options` is NULL or
 * {input, caps, approval, retryOf, keep, freeze, timeZone, locale, tenant, idempotencyKey}.
 */
HUTCH_API hutch_run *hutch_run_new(hutch *sandbox, const char *code, hutch_functions *functions,
                                   const char *options, hutch_error *error);
/*
 * The same, to continue a stored run. `answers` is
 * {approve: [callId], scope, reject: [callId], reason, stop, tenant}.
 */
HUTCH_API hutch_run *hutch_run_resume(hutch *sandbox, const char *run_id,
                                      hutch_functions *functions, const char *answers,
                                      hutch_error *error);

/* Before it begins. With an approval callback, the default mode is "pause" rather than "deny". */
HUTCH_API void hutch_run_on_log(hutch_run *run, hutch_log_callback *callback);
HUTCH_API void hutch_run_on_approval(hutch_run *run, hutch_approval_callback *callback);
HUTCH_API void hutch_run_set_data(hutch_run *run, void *data);
HUTCH_API void *hutch_run_data(const hutch_run *run);

/* Begin a run once, with one of these. This one blocks, and makes the callbacks on this thread. */
HUTCH_API hutch_status hutch_run_wait(hutch_run *run);
/* This one returns at once. The callbacks come from hutch_dispatch; `on_done` is the last. */
HUTCH_API void hutch_run_start(hutch_run *run, hutch_done_callback *on_done);

/* Ends it as aborted, unless it has ended. One that is cancelled before it begins runs no code. */
HUTCH_API void hutch_run_cancel(hutch_run *run);
/* Does nothing if the call no longer waits. False if memory ran out. */
HUTCH_API bool hutch_run_decide(hutch_run *run, uint32_t seq, bool approve);
/* The same, with more to say. `reason` may be NULL, and is cut to 2,000 bytes. */
HUTCH_API bool hutch_run_approve(hutch_run *run, uint32_t seq, hutch_scope scope);
HUTCH_API bool hutch_run_reject(hutch_run *run, uint32_t seq, const char *reason, bool stop);

/* The outcome. Each is NULL where it does not apply, and lasts until the run is freed. */
HUTCH_API hutch_status hutch_run_status(const hutch_run *run);
HUTCH_API const char *hutch_run_id(const hutch_run *run);
/* JSON, when the status is HUTCH_OK. */
HUTCH_API const char *hutch_run_value(const hutch_run *run);
/* The message of an error, a limit, an abort or a refusal, and for a refusal its kind. */
HUTCH_API const hutch_error *hutch_run_error(const hutch_run *run);
/* The whole run result as JSON, with its logs, calls, pending calls and stats. */
HUTCH_API const char *hutch_run_result(const hutch_run *run);

/* Cancels it if need be. No callback starts afterwards. Not while it is in hutch_run_wait. */
HUTCH_API void hutch_run_free(hutch_run *run);

/* Runs, grants and sessions by id */

/*
 * Each of these blocks, and returns JSON for you to free(), as the method of `hutch rpc` does.
 * `options` is NULL or {tenant}. They see only that tenant's, or else only what has no tenant.
 */

/* {runs, next?}, newest first. `options` may also have {status, limit, after}. */
HUTCH_API char *hutch_runs_list(hutch *sandbox, const char *options, hutch_error *error);
HUTCH_API char *hutch_runs_get(hutch *sandbox, const char *run_id, const char *options,
                               hutch_error *error);
/* Ends the run as aborted, unless it has ended, and returns it as it is now. */
HUTCH_API char *hutch_runs_cancel(hutch *sandbox, const char *run_id, const char *options,
                                  hutch_error *error);
/* {grants}: the functions that are approved for always. */
HUTCH_API char *hutch_grants_list(hutch *sandbox, const char *options, hutch_error *error);
/* `grant` is a grant's id, a function's name or "*". Returns those that it revoked, as {grants}. */
HUTCH_API char *hutch_grants_revoke(hutch *sandbox, const char *grant, const char *options,
                                    hutch_error *error);
/* {sessions}. A run joins a session by its option `session`. */
HUTCH_API char *hutch_sessions_list(hutch *sandbox, const char *options, hutch_error *error);
HUTCH_API char *hutch_sessions_end(hutch *sandbox, const char *name, const char *options,
                                   hutch_error *error);

#ifdef __cplusplus
}
#endif

#endif

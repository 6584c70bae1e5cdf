/*
 * Stored runs, as fronts see them: resuming, deciding, reading, listing and cancelling. Any process
 * with the same store can do each, and nothing here blocks the loop.
 *
 * A run is stored once it waits, is about to make a gated or durable call, fails after a call, or
 * is asked to be kept. What `on_done` reports of such a run is in the store by then.
 *
 * The kinds of error, from the start of an operation or in its callback:
 *   ERROR_MISSING   no such run, or it is another tenant's
 *   ERROR_INVALID   an answer to a call that never waited for one, or another bad argument
 *   ERROR_CONFLICT  an answer that contradicts an earlier one; a key that was used for another
 *                   request; `retry_of` a run that has not ended
 *   ERROR_BUSY      the store cannot be reached now, or the pool's queue is full
 */
#pragma once

#include "run/answers.h"
#include "run/dormant.h"

/*
 * Records the answers, which may be NULL or cover only some calls, and continues the run. It is
 * safe to repeat and to race, since `on_done` always gets the run's outcome:
 *   - one that has ended, or waits and has no new answer, gives its stored result;
 *   - one that is running, here or elsewhere, is awaited, and taken over if its process dies.
 *     run_abort then ends only the wait.
 *
 * The request gives the tenant, the providers, the policy and the observer. The code, input, caps
 * and flags are the stored ones. The stored policy holds too, so a resume never widens it.
 * APPROVAL_DENY, the zero value, here means the mode that the run began with, "pause" being taken
 * as "later". A front that needs the run's `origin` for the providers calls stored_read first.
 */
struct run *run_resume(const struct run_context *context, const struct run_request *request,
                       const char *id, const struct answers *answers, struct error *error);

/* Whose runs an operation sees. */
struct stored_scope {
    const char *tenant; /* NULL outside the server */
    bool every_tenant;  /* for the operator's own commands */
};

enum stored_state {
    STORED_RUNNING,
    STORED_INTERRUPTED, /* its process died; run_resume takes it over */
    STORED_PENDING,
    STORED_ENDED,
};

#define STORED_PREVIEW_SIZE 160

struct stored_summary {
    char id[RUN_ID_SIZE];
    const char *tenant; /* or NULL */
    enum stored_state state;
    const char *status;             /* a run result's, or "running" or "interrupted" */
    int64_t created_ms, updated_ms; /* since 1970 */
    struct span preview;            /* the start of its code */
};

struct stored_run {
    struct stored_summary summary;
    struct span code, origin;
    struct value input;
    /*
     * So far, with RUN_PENDING as the status of any run that has not ended. A call that has its
     * answer no longer waits, even if the run has yet to be resumed.
     */
    const struct run_result *result;
};

#define STORED_DEFAULT_PAGE 50
#define STORED_MAX_PAGE 1000

struct stored_filter {
    const char *status; /* as in a summary; NULL for any */
    const char *after;  /* the `next` of the page before; NULL for the first */
    size_t limit;       /* 0 for the default */
};

struct stored_page {
    const struct stored_summary *runs; /* newest first */
    size_t count;
    const char *next; /* NULL on the last page; else "CREATED_MS-ID" of the last run looked at */
};

/* Calls of a run, by their seq. */
struct stored_calls {
    const uint32_t *seqs;
    size_t count;
    struct run_version known; /* optional: from run_version_for, which saves loading the run */
};

/* Called once, from the loop, with one of the two. Both are borrowed. */
typedef void stored_run_callback(void *owner, const struct stored_run *run,
                                 const struct error *error);
typedef void stored_page_callback(void *owner, const struct stored_page *page,
                                  const struct error *error);
typedef void stored_calls_callback(void *owner, const struct stored_calls *calls,
                                   const struct error *error);

/* An operation under way, until its callback. Each copies its arguments, and is NULL on failure. */
struct query;

struct query *stored_read(const struct run_context *context, struct stored_scope scope,
                          const char *id, stored_run_callback *done, void *owner,
                          struct error *error);
/* Records answers, all or none, for a later run_resume. The first answer to a call stands. */
struct query *stored_answer(const struct run_context *context, struct stored_scope scope,
                            const char *id, const struct answers *answers,
                            stored_run_callback *done, void *owner, struct error *error);
/*
 * Gives those of the calls that this client is to make. Safe to repeat. A reservation lasts for the
 * run's timeoutMs, by when its client has given up or is dead. A read then goes to the next client
 * that asks; a call with effects ends the run as unknown.
 */
struct query *stored_reserve(const struct run_context *context, struct stored_scope scope,
                             const char *id, struct span client, struct stored_calls calls,
                             stored_calls_callback *done, void *owner, struct error *error);
/* Ends it as aborted, unless it has ended. A running one starts no more effects, and soon stops. */
struct query *stored_cancel(const struct run_context *context, struct stored_scope scope,
                            const char *id, stored_run_callback *done, void *owner,
                            struct error *error);
struct query *stored_list(const struct run_context *context, struct stored_scope scope,
                          const struct stored_filter *filter, stored_page_callback *done,
                          void *owner, struct error *error);

/* {runId, status, tenant?, createdAt, updatedAt, preview}, with the times in ISO 8601. */
void stored_summary_emit(struct buf *out, const struct stored_summary *summary);
/* A run result with the summary's status, and tenant?, createdAt, updatedAt, code and input. */
void stored_run_emit(struct buf *out, const struct stored_run *run);
/* The members of stored_run_emit's object, in two parts: up to `updatedAt`, and the rest. */
void stored_heading_emit(struct buf *out, const struct stored_summary *summary);
void stored_details_emit(struct buf *out, const struct stored_run *run);

/*
 * What the parts of a run share. lifecycle.c owns the phase and the event queue. The work is done
 * by the parts in these folders, and each part's state is used only by that part's code:
 *
 *   execution/   the worker: its frames, its logs, and its replay
 *   calls/       each call, from the guest through approval to its provider and back
 *   durability/  the journal, and its way to and from the store
 *   sessions/    the run's turn in its session, and the worker that has the session's variables
 *
 * A callback from outside (a frame, a provider's answer, a commit, a timer, a decision) does what
 * cannot wait, and posts an event for the rest, which is done when the loop drains the queue. So
 * handlers of events never nest. A provider's answer, though, may come from inside its `call`, and
 * sends the frame, writes the journal, closes the call and can end the run. After calling a
 * provider, assume neither that the call exists nor that the run goes on.
 *
 * docs/internals.md has the diagrams.
 */
#pragma once

#include "base/budget.h"
#include "run/calls/approvals.h"
#include "run/clock.h"
#include "run/durability/journal.h"
#include "run/execution/after_return.h"
#include "run/execution/logs.h"
#include "run/execution/replay.h"
#include "run/run.h"
#include "wire/frame.h"
#include "wire/worker.h"

struct run {
    const struct run_context *context;
    struct run_request request;
    struct run_result result;
    struct buf copies; /* the request's code, input and origin */
    struct buf value;  /* the result's */
    uint8_t seed[WORKER_SEED_SIZE];
    struct budget budget; /* what the supervisor holds for the run, against memoryMb */
    void *monitor_data;   /* NULL if the monitor does not follow this run */
    bool is_replay_only;  /* it is an earlier run of a session, replayed for its variables */

    struct run_clock clock;
    struct execution *execution;
    struct logs logs;
    struct after_return after_return;
    struct replay replay;
    struct functions *functions;
    struct calls *calls;
    struct approvals approvals;
    struct journal journal;
    struct persistence *persistence;

    /* Most runs have none of these. */
    struct earlier *earlier; /* the calls of the run that this one retries */
    struct opening *opening;
    struct restoration *restoration;
    struct session *session;
};

/* run.c */

/* Copies the request's code, input and origin, which the run has borrowed until now. */
MUST_USE bool run_copy_request(struct run *run, struct error *error);
/* A run that has not begun. It takes the request's providers as its namespaces. */
struct run *run_new(const struct run_context *context, const struct run_request *request,
                    struct error *error);

/* lifecycle.c */

/* A zeroed run in the phase OPENING, for run_new to fill. NULL if memory ran out. */
struct run *lifecycle_new(uv_loop_t *loop);
void lifecycle_free(struct run *run);

/* An event has no data: the part that posts it keeps the details. */
enum run_event {
    EVENT_CALLS_CHANGED,  /* a call was made or settled, or what it waited for has come */
    EVENT_ANSWERS_READ,   /* decisions or clients' results have come from the store */
    EVENT_WOKEN,          /* the store has given a dormant run back to this process */
    EVENT_WORKER_WAITS,   /* the worker can do nothing more until it is sent a frame */
    EVENT_PROGRAM_THREW,  /* the program ended with an uncaught error */
    EVENT_MAY_BE_STALLED, /* the work that a program left at its return has been quiet */
    EVENT_PARK_DUE,       /* a person has been asked for some time */
    EVENT_DEADLINE,       /* the run's clock has run out */
    EVENT_ENDED,          /* the outcome is final */
    EVENT_STORED,         /* the last commit has succeeded or failed */
    EVENT_COUNT,
};

/* Queues the event for the loop, unless it is queued already. */
void run_post(struct run *run, enum run_event event);

/* Whether the program is done, or the run has ended in another way. Its calls may still be open. */
bool run_has_outcome(const struct run *run);
/* Whether the outcome is final, so that nothing more may be sent. */
bool run_has_ended(const struct run *run);
void run_tell_monitor(struct run *run);

/* The three ways out of the phase OPENING. */

/* Starts the program. With `is_resumed`, the parts hold a stored run, which is replayed first. */
MUST_USE bool run_launch(struct run *run, bool is_resumed, struct error *error);
/* Ends with a stored result in place of the run's own. It must last as long as the run. */
void run_report(struct run *run, const struct run_result *stored);
/* Ends with `on_refused`, and adds nothing to the run's journal. */
void run_refuse(struct run *run, const struct error *error);

/* The replay has reached the end of the journal. */
void run_catch_up(struct run *run);
/* No worker could be had. */
void run_lack_worker(struct run *run, const struct error *why);
/* Makes that status final, and lets the worker go. */
void run_end(struct run *run, enum run_status status);

/* outcome.c */

/* These end the run, unless it has an outcome already. */
void run_fail(struct run *run, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
void run_exceed(struct run *run, enum run_limit limit);
/* For a limit that several caps share: names the cap by its key. */
void run_exceed_cap(struct run *run, enum run_limit limit, const char *key);
void run_crash(struct run *run, const char *why);

/* Ends the run now with this error, whatever outcome it had. */
void run_overrule(struct run *run, enum run_status status, const char *name, const char *format,
                  ...) PRINTF_LIKE(4, 5);
/* Ends the run now, to be resumed when its calls have their answers. */
void run_end_as_pending(struct run *run);

/* Charges the run's budget. False, with no charge, if it or the tenant's has no room. */
MUST_USE bool run_reserve_memory(struct run *run, size_t size);
/* Ends the run after run_reserve_memory has failed, and names the budget that had no room. */
void run_exceed_memory(struct run *run, size_t size);

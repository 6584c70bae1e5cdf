/*
 * What the parts of a run share. lifecycle/ owns the phase and the event queue. The work is done by
 * three parts, each in a folder of its own and with private state:
 *
 *   execution/   the worker: its frames, its logs, and its replay
 *   calls/       each call, from the guest through approval to its provider and back
 *   durability/  the journal, and its way to and from the store
 *
 * A callback from outside (a frame, a provider's answer, a commit, a timer, a decision) only
 * changes its part's state and posts an event. What follows from it is done when the loop drains
 * the queue, so no part is ever re-entered. docs/internals.md has the diagrams.
 */
#pragma once

#include "base/budget.h"
#include "run/run.h"
#include "wire/frame.h"
#include "wire/worker.h"

struct run {
    const struct run_context *context;
    struct run_request request; /* with the run's own copies of the code, input and providers */
    struct run_result result;
    uint8_t seed[WORKER_SEED_SIZE];
    struct budget budget; /* what the supervisor holds for the run, against memoryMb */

    struct run_clock *clock;
    struct execution *execution;
    struct functions *functions;
    struct calls *calls;
    struct journal *journal;
    struct persistence *persistence;
    struct restoration *restoration; /* NULL unless the run came from the store */
    struct session *session;         /* NULL unless the request names one */
};

/* Whether gated calls are put to the observer, with the run's clock stopped. */
static inline bool approvals_can_ask(const struct run_request *request)
{
    return request->approval == APPROVAL_PAUSE && request->observer->on_approval;
}

/* An event has no data: the part that posts it keeps the details. */
enum run_event {
    EVENT_CALLS_CHANGED,  /* a call was made or settled, or what it waited for has come */
    EVENT_ANSWERS_READ,   /* the store has told which decisions and clients' results stand */
    EVENT_WOKEN,          /* the store has given a dormant run back to this process */
    EVENT_WORKER_WAITS,   /* the worker can do nothing more until it is sent a frame */
    EVENT_CAUGHT_UP,      /* the replay has reached the end of the journal */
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

/* For durability/opening.c: the three ways out of the opening phase. */

/* Copies the request's code, input and origin, which it has borrowed until now. */
MUST_USE bool run_copy_request(struct run *run, struct error *error);
/* Starts the program. With `is_resumed`, the parts hold a stored run, which is replayed first. */
MUST_USE bool run_launch(struct run *run, bool is_resumed, struct error *error);
/* Ends with a stored result in place of the run's own. It must last as long as the run. */
void run_report(struct run *run, const struct run_result *stored);
/* Ends with `on_refused`, and leaves the store as it was. */
void run_refuse(struct run *run, const struct error *error);

/*
 * For sessions/session.c: an empty run, to be filled by restore_past_run. It is only replayed, and
 * ends as RUN_OK if that goes as recorded. NULL if memory ran out.
 */
struct run *run_new_past(const struct run_context *context, const struct run_observer *observer,
                         void *owner);

/* These set the outcome and let the worker go. Only the first outcome counts. */

/* Takes a valid FRAME_DONE. Calls that are still open get a little time to settle. */
void run_finish_program(struct run *run, const struct frame *done);
void run_fail(struct run *run, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
void run_exceed(struct run *run, enum run_limit limit);
/* The same for a limit that several caps share, naming the cap by its key. */
void run_exceed_cap(struct run *run, enum run_limit limit, const char *key);
void run_crash(struct run *run, const char *why);
/* No worker could be had. */
void run_lack_worker(struct run *run, const struct error *why);

/* Ends the run now with this error, whatever outcome it had. */
void run_overrule(struct run *run, enum run_status status, const char *name, const char *message);
/* Ends the run now, to be resumed when its calls have their answers. */
void run_end_as_pending(struct run *run);
/* Whether the outcome is final, so that nothing more may be sent. */
bool run_has_ended(const struct run *run);
bool run_is_replaying(const struct run *run);

/* Charges the run's budget. False, with no charge, if it or the tenant's has no room. */
MUST_USE bool run_reserve_memory(struct run *run, size_t size);
/* Ends the run after such a failure, and names the budget that `size` did not fit. */
void run_exceed_memory(struct run *run, size_t size);
/* Tells the observer and the monitor that a listed call has ended. */
void run_announce_call(struct run *run, const struct call_record *call);
void run_update_stats(struct run *run);

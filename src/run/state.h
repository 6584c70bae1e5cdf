/* The inside of a run, shared by the files of this folder and by no others. */
#pragma once

#include "pool/pool.h"
#include "run/grants.h"
#include "run/journal/entry.h"
#include "run/run.h"

struct earlier;
struct history;
struct hold;
struct opening;

enum run_phase {
    PHASE_WAITING = 1, /* for a worker */
    PHASE_RUNNING = 2,
    PHASE_BLOCKED = 4,  /* the worker waits for a FRAME_REPLY */
    PHASE_DRAINING = 8, /* the code is done and the worker gone, but calls are still open */
    PHASE_ENDED = 16,   /* `on_done` comes with the next turn of the loop, or once it is stored */
    PHASE_OPENING = 32, /* the store has yet to say whether, and from where, it runs */
    PHASE_PARKED = 64,  /* it waits for a person, and has given up its worker meanwhile */
};

/* A provider, as this run holds it. */
struct namespace
{
    struct run *run;
    struct provider *provider;
    struct catalog *catalog;               /* retained once it is granted */
    size_t first_function, function_count; /* its rows of the run's table */
    bool is_granted;
    bool goes_with_start, is_listed; /* the present worker gets, or has, its list */
    bool is_recorded;                /* the store has its list */
    struct provider_watcher watcher;
    void *state; /* see call_run_state */
};

/* One row of the run's table of capabilities. */
struct function {
    struct namespace *namespace;
    const struct tool *tool;
    bool gated;
    bool is_absent; /* the guest was given it before a resume, and it has gone since */
};

enum call_stage {
    STAGE_HELD,     /* a retry's new effect, until the retry has reached the recorded ones */
    STAGE_GATED,    /* needs approval, and nobody has been asked yet */
    STAGE_ASKED,    /* `on_approval` has it */
    STAGE_DEFERRED, /* waits for the run to be resumed */
    STAGE_DECIDED,  /* waits for the store to say which decision stands */
    STAGE_LOOKUP,   /* waits for the stored grants to be read */
    STAGE_QUEUED,
    STAGE_STORING, /* has its turn, but it or a call before it is not yet in the store */
    STAGE_IN_FLIGHT,
    STAGE_COUNT,
};

struct call {
    struct call_record record;
    struct run *run;
    struct function function;
    enum call_stage stage;
    struct list stage_link; /* in no list once the call has ended */
    uint32_t reply_id;
    bool blocking;
    bool has_turn;       /* it counts toward maxConcurrentOps */
    uint64_t ticket;     /* of the commit that it waits for, or 0 */
    uint32_t earlier;    /* which result of a retried run it took, from 1 */
    const char *why_not; /* should it be rejected */
    double sent_at;
    void *data;
    char *error;

    struct buf storage; /* the record's name and input */
};

/* All that the guest did and saw, in order. Without a store it stays empty. */
struct journal {
    struct buf entries;
    bool is_full;
    struct hold *hold; /* NULL until there is a reason to store it */
    size_t collected;  /* how much of `entries` the hold has taken */
    bool has_stored_settings, is_closed;
    struct buf answers; /* the ENTRY_ANSWERs that the store last had */
};

struct replay {
    bool is_on;
    bool is_resuming; /* the run came from the store, and has yet to do anything new */
    size_t at, end;   /* in the journal */
    struct buf replies;
    size_t logs_to_skip;
    double time_left; /* the run's own, which it gets back afterwards */
};

/* The time after the program has returned, while work that it started is left. */
struct after_return {
    struct timer *timer; /* NULL until the program has returned */
    double active_at;    /* when a call last settled */
    uint32_t seq_at_return;
    bool is_finishing; /* the worker has been told to drop that work */
};

struct run {
    const struct run_context *context;
    struct run_request request; /* with the run's own copies of the code, input and providers */
    struct run_result result;
    enum run_phase phase;
    struct buf copies; /* the code, the input and the origin */
    struct buf value, leftovers;
    uint8_t seed[WORKER_SEED_SIZE];
    void *watch; /* the monitor's, or NULL */

    struct lease *lease;
    enum flavor flavor;
    unsigned workers_tried;
    uint32_t frames_sent;
    bool idle;            /* the worker has handled every frame, and waits for another */
    bool has_spoken;      /* the code has started to run */
    bool blocked_by_call; /* in PHASE_BLOCKED: by a call, not by a list */
    bool is_cut_off;      /* it is past a cap, and only its logs and usage still count */
    struct timer *tick_timer;
    struct after_return after_return;

    struct timer *watchdog;
    double started_at, deadline;
    double paused_at; /* when a person was first asked; 0 while the clock runs */

    struct namespace *namespaces;
    struct provider **providers; /* the same, as the request lists them */
    size_t namespace_count;
    struct buf functions; /* of struct function */
    struct list absent_providers, absent_tools;

    struct list stages[STAGE_COUNT]; /* the open calls */
    size_t in_flight;
    uint32_t last_seq;
    size_t held_bytes; /* of inputs that the supervisor keeps for this run */
    bool is_taking_answers, dispatching, file_ops_exceeded;

    size_t log_lines, log_chars;
    uint64_t logs_dropped_here, logs_dropped_there;

    struct journal journal;
    struct replay replay;
    struct earlier *earlier;  /* the calls of a retried run, or NULL */
    struct buf allowed_tools; /* of const struct tool *: approved for the rest of the run */
    struct grant_set stored_grants;
    struct grants_query *grants_query;
    bool has_read_grants;
    struct opening *opening;
    bool is_turned_away; /* it ends before it has done anything, so the store keeps it as it was */
};

/* run.c: the run's life. */

/* One with its namespaces, but with no id, code or worker yet. */
struct run *run_new(const struct run_context *context, const struct run_request *request,
                    struct error *error);
MUST_USE bool run_copy_request(struct run *run, struct error *error);
/* Claims a worker, and starts the clock. */
MUST_USE bool run_launch(struct run *run, struct error *error);
/* Gives the owner the result, and frees the run. */
void run_deliver(struct run *run);
void run_free(struct run *run);

/* These settle the outcome and let the worker go. Only the first counts. */
void run_return(struct run *run, struct value value);
void run_throw(struct run *run, struct span report);
void run_fail(struct run *run, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
void run_exceed(struct run *run, enum run_limit limit);
void run_crash(struct run *run, const char *why);
/* Ends it now with that status, whatever was settled before. */
void run_end(struct run *run, enum run_status status);
void run_overrule(struct run *run, enum run_status status, const char *name, const char *message);
/* Lets the worker go, if the run only waits for a person and can be replayed. */
void run_park(struct run *run);
void run_update_stats(struct run *run);
/* Takes whatever step is due now that the worker, or a call, has come to rest. */
void run_review(struct run *run);
double run_elapsed(const struct run *run);

static inline bool run_has_worker(const struct run *run)
{
    return run->phase == PHASE_RUNNING || run->phase == PHASE_BLOCKED;
}

/* watchdog.c: wall time and CPU time. */

/* Arms the watchdog for the next moment at which a limit may have been reached. */
void watchdog_arm(struct run *run);
/* Ends the run if one has. */
void watchdog_check(struct run *run);
/* Stops the wall clock while a person is being asked, and starts it again afterwards. */
void watchdog_set_paused(struct run *run, bool paused);
double watchdog_time_left(const struct run *run);
void watchdog_set_time_left(struct run *run, double left_ms);

/* after_return.c: work that goes on after the program has returned. */

void after_return_begin(struct run *run, enum pending_work work);
void after_return_note_activity(struct run *run);
/* For a run whose time is up. False unless it has returned and made no call since: it then ends. */
bool after_return_finish_at_deadline(struct run *run);
/* How long the calls that are still open may take, now that the worker is done. */
double after_return_drain_ms(const struct run *run);

/* start.c: from a request to a worker that runs it. */

MUST_USE bool start_claim_worker(struct run *run, enum flavor flavor, struct error *error);
/* For code that has not begun to run: tries again with another worker. */
void start_over(struct run *run, enum flavor flavor);
/* For a parked run. */
void start_again(struct run *run);

/* frames.c: all that passes between the run and its worker. */

bool frames_admit(void *owner, const struct frame_header *header);
void frames_handle(void *owner, const struct frame *frame);
void frames_send(struct run *run, const struct frame *frame);
/* The JSON of an error for the guest. False if it is too large, which ends the run. */
bool frames_encode_error(struct run *run, const struct call_error *error, struct buf *json);
void frames_send_tick(void *owner);

/* namespaces.c: which functions the guest has been given. */

/* One for each of the request's providers, but for those that `policy` hides. It may be NULL. */
MUST_USE bool namespaces_open(struct run *run, const struct policy *policy, struct error *error);
void namespaces_close(struct run *run);
void namespaces_emit(struct run *run, struct buf *out);
void namespaces_list(struct run *run, uint32_t index);
/* Answers a FRAME_SCHEMA. */
void namespaces_send_schema(struct run *run, uint32_t index);
/* NULL if the guest was given no such function. */
const struct function *namespaces_function(const struct run *run, uint32_t index);
/* A namespace's rows are added in one go, after this. */
void namespaces_begin_grant(struct namespace *namespace);
void namespaces_add(const struct function *function);

static inline const struct function *namespace_function(const struct namespace *namespace,
                                                        size_t index)
{
    return namespaces_function(namespace->run, (uint32_t)(namespace->first_function + index));
}

/* lists.c: the same across a resume. */

/* Appends an ENTRY_LIST for each namespace that was granted since the last time. */
void lists_record(struct run *run, struct buf *entries);
MUST_USE bool lists_restore_namespaces(struct run *run, struct span stored,
                                       const struct history *history, struct error *error);
MUST_USE bool lists_restore(struct run *run, struct span journal, struct error *error);
/* The namespace whose functions the entry lists; NULL for any other entry. */
struct namespace *lists_namespace_of(const struct run *run, const struct entry *entry);
bool lists_is_function_of(const struct function *function, const struct entry *call);
const struct function *lists_find_function(const struct run *run, const struct entry *call);
void lists_free(struct run *run);

/* broker.c: calls, from the guest's frame to the provider and back. */

/* Takes a frame whose JSON is valid. With a `fault` in its input, the call fails at once. */
void broker_accept(struct run *run, const struct function *function, const struct frame *frame,
                   struct span fault);
/* Fails a call that was not sent, with INVALID_INPUT. */
void call_refuse_input(struct call *call, struct span fault);
/* Brings back a stored call. With a function it is open, and deferred. False without memory. */
bool broker_restore(struct run *run, const struct call_record *record,
                    const struct function *function, bool is_listed);
/* Answers a new call from a retried run, or else gates or releases it. */
void broker_route(struct call *call);
void broker_move(struct call *call, enum call_stage stage);
/* Lets a call that needs no approval, or has it, go on its way. */
void broker_release(struct call *call);
/* Sends queued calls, as many as may be in flight. */
void broker_dispatch(struct run *run);
bool broker_has(const struct run *run, enum call_stage stage);
/* Ends every call of that stage without an answer. */
void broker_abandon(struct run *run, enum call_stage stage);
void broker_free(struct run *run);

static inline bool call_is_listed(const struct call *call)
{
    return !list_empty(&call->record.link);
}

/* approvals.c */

/* Deals with a new gated call as the run's mode says. */
void approvals_gate(struct call *call);
/* Asks about the gated calls, as one batch. */
void approvals_ask(struct run *run);
void approvals_expire(struct run *run);
/* NULL is ignored. */
void approvals_allow_for_run(struct run *run, const struct function *function);
void approvals_free(struct run *run);
bool approvals_can_ask(const struct run *run);
/* Whether any call waits for a person or a client. */
bool approvals_are_open(const struct run *run);
/* Takes the answers that the store has, as soon as there is a worker to hear of them. */
void approvals_hear(struct run *run, struct span answers);
/* There is one now: a replay has caught up. */
void approvals_continue(struct run *run);

/* logs.c */

void logs_add(struct run *run, enum log_level level, struct span text, struct span arguments);
void logs_restore(struct run *run, const struct log_entry *entry);
void logs_free(struct run *run);

/* record.c: the journal in memory. */

size_t record_limit(const struct run *run);
void record_call(const struct call *call);
/* An ENTRY_WAIT, ENTRY_SEND or ENTRY_RECALL. */
void record_step(const struct call *call, enum entry_kind kind);
void record_question(const struct call *call, struct span description);
void record_outcome(const struct call *call, unsigned flags, struct value value);
void record_log(struct run *run, const struct log_entry *log);
/* What only a replay needs. */
void record_event(struct run *run, struct entry entry);

/* keep.c: the journal in the store. Without a store these do nothing. */

/* Stores what is recorded so far. Returns a ticket for keep_has_reached. */
uint64_t keep_now(struct run *run);
bool keep_has_reached(const struct run *run, uint64_t ticket);
/* The same with no hurry, if the run is stored already. */
void keep_soon(struct run *run);
/* approvals_hear follows, with the decision that stands. */
void keep_decision(struct run *run, const struct answer *answer);
/* For a run that is in the store and ours. */
MUST_USE bool keep_take_hold(struct run *run, int64_t fence, int64_t parts, struct error *error);
/* For a run that has ended. True if it is being stored, and run_deliver will follow. */
bool keep_to_the_end(struct run *run);
void keep_free(struct run *run);

/* replay.c: brings a new worker to where the journal ends. */

bool replay_is_possible(const struct run *run);
void replay_append_clock(const struct run *run, struct buf *readings);
/* Once the worker has been sent its program. */
void replay_begin(struct run *run);
void replay_match_call(struct run *run, const struct function *function, const struct frame *frame);
/* True if the worker was refused that list at this point, and now has been again. */
bool replay_match_failed_list(struct run *run, uint32_t index);
/* Ends the run. `deed` completes "the code ...". */
void replay_diverge(struct run *run, const char *deed);

/* retry.c */

/* Finds the calls of a retried run in the journal. */
MUST_USE bool retry_open(struct run *run, struct error *error);
/* Pairs a call with its record, and marks it DECISION_REPLAYED if that is to answer it. */
MUST_USE bool retry_match(struct call *call);
void retry_answer(struct call *call);
bool retry_must_hold(const struct call *call);
/* Ends the run: the program cannot get any further while this call is held. */
void retry_refuse_held(const struct call *call);
/* False if the guest must not get this answer, and the run has ended. */
bool retry_accept_answer(const struct call *call, struct value answer);

/* resume.c: PHASE_OPENING. */

/* For a new run that has `retry_of` or an idempotency key. */
MUST_USE bool resume_open_new(struct run *run, struct error *error);
void resume_on_timer(struct run *run);
/* True if the store is at work on the run, which will be aborted after that. */
bool resume_defer_abort(struct run *run);
/* Ends the run with `on_refused`, and leaves it in the store as it was. */
void resume_refuse(struct run *run, const struct error *error);
/* False if the owner is to get the run's own result. */
bool resume_deliver(struct run *run);
void resume_free(struct run *run);

/* The inside of a run, shared by the files of this folder and by no others. */
#pragma once

#include "pool/pool.h"
#include "run/run.h"

enum run_phase {
    PHASE_WAITING = 1, /* for a worker */
    PHASE_RUNNING = 2,
    PHASE_BLOCKED = 4,  /* the worker waits for a FRAME_REPLY */
    PHASE_DRAINING = 8, /* the code is done and the worker gone, but calls are still open */
    PHASE_ENDED = 16,   /* `on_done` comes with the next turn of the loop */
};

/* A provider, as this run holds it. */
struct namespace
{
    struct run *run;
    struct provider *provider;
    struct catalog *catalog; /* retained once the guest has its list */
    struct provider_watcher watcher;
    void *state; /* see call_run_state */
};

/* One row of the run's table of capabilities. */
struct function {
    struct namespace *namespace;
    const struct tool *tool;
    bool gated;
};

enum call_stage {
    STAGE_GATED,    /* needs approval, and nobody has been asked yet */
    STAGE_ASKED,    /* `on_approval` has it */
    STAGE_DEFERRED, /* waits for the run to be resumed */
    STAGE_QUEUED,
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
    double sent_at;
    void *data;
    char *error;

    struct buf storage; /* the record's name and input */
};

struct run {
    const struct run_context *context;
    struct run_request request; /* with the run's own copies of the code, input and providers */
    struct run_result result;
    enum run_phase phase;
    struct buf copies; /* the code and the input */
    struct buf value;
    uint8_t seed[WORKER_SEED_SIZE];

    struct lease *lease;
    enum flavor flavor;
    unsigned workers_tried;
    uint32_t frames_sent;
    bool idle;            /* the worker has handled every frame, and waits for another */
    bool has_spoken;      /* the code has started to run */
    bool blocked_by_call; /* in PHASE_BLOCKED: by a call, not by a list */
    struct timer *tick_timer;

    struct timer *watchdog;
    double started_at, deadline;
    double paused_at; /* when a person was first asked; 0 while the clock runs */

    struct namespace *namespaces;
    struct provider **providers; /* the same, as the request lists them */
    size_t namespace_count;
    struct buf functions; /* of struct function */

    struct list stages[STAGE_COUNT]; /* the open calls */
    size_t in_flight;
    uint32_t last_seq;
    size_t held_bytes; /* of inputs that the supervisor keeps for this run */
    bool dispatching, file_ops_exceeded;

    size_t log_lines, log_chars;
    uint64_t logs_dropped_here, logs_dropped_there;
};

/* run.c: the run's life. */

/* These settle the outcome and let the worker go. Only the first counts. */
void run_return(struct run *run, struct value value);
void run_throw(struct run *run, struct span report);
void run_fail(struct run *run, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
void run_exceed(struct run *run, enum run_limit limit);
void run_crash(struct run *run, const char *why);
/* Ends it now with that status, whatever was settled before. */
void run_end(struct run *run, enum run_status status);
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

/* start.c: from a request to a worker that runs it. */

MUST_USE bool start_claim_worker(struct run *run, enum flavor flavor, struct error *error);
/* For code that has not begun to run: tries again with another worker. */
void start_over(struct run *run, enum flavor flavor);

/* frames.c: all that passes between the run and its worker. */

bool frames_admit(void *owner, const struct frame_header *header);
void frames_handle(void *owner, const struct frame *frame);
void frames_send(struct run *run, const struct frame *frame);
void frames_send_error(struct run *run, enum frame_kind kind, uint32_t id,
                       const struct call_error *error);
void frames_send_tick(void *owner);

/* namespaces.c: which functions the guest has been given. */

MUST_USE bool namespaces_open(struct run *run, struct error *error);
/* Takes back every list that was given. */
void namespaces_reset(struct run *run);
void namespaces_close(struct run *run);
void namespaces_emit(struct run *run, struct buf *out);
void namespaces_list(struct run *run, uint32_t index);
/* NULL if the guest was given no such function. */
const struct function *namespaces_function(const struct run *run, uint32_t index);

/* broker.c: calls, from the guest's frame to the provider and back. */

/* Takes a frame whose JSON is valid. */
void broker_accept(struct run *run, const struct function *function, const struct frame *frame);
void broker_move(struct call *call, enum call_stage stage);
/* Lets a call that needs no approval, or has it, go on its way. */
void broker_release(struct call *call);
/* Sends queued calls, as many as may be in flight. */
void broker_dispatch(struct run *run);
bool broker_has(const struct run *run, enum call_stage stage);
/* Ends every call of that stage without an answer. */
void broker_abandon(struct run *run, enum call_stage stage);
void broker_free(struct run *run);

/* approvals.c */

/* Deals with a new gated call as the run's mode says. */
void approvals_gate(struct call *call);
/* Asks about the gated calls, as one batch. */
void approvals_ask(struct run *run);
void approvals_expire(struct run *run);

/* logs.c */

void logs_add(struct run *run, enum log_level level, struct span text, struct span arguments);
void logs_free(struct run *run);

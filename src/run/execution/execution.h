/*
 * A run's worker: it sends the program, checks all that the worker sends back, and gives it the
 * answers to its calls. A run may have several workers, one after another.
 */
#pragma once

#include "run/calls/functions.h"

struct worker_host;

/* A call as the worker made it, with a function that it was given and valid JSON. */
struct call_request {
    uint32_t seq; /* from 1, in the order in which the program makes them */
    const struct function *function;
    struct value input;
    struct span fault; /* why the input does not fit the function's schema; mostly absent */
};

/* Who answers the program: the run's live parts, or a replay of the journal. */
struct execution_listener {
    void (*on_call)(void *owner, const struct call_request *request);
    /* The worker waits for this namespace's functions, which it has not been sent before. */
    void (*on_list)(void *owner, uint32_t namespace);
    /* The worker has handled every frame, and waits for another. */
    void (*on_idle)(void *owner);
    void (*on_done)(void *owner, const struct frame *done);
};

/* NULL if memory ran out. */
struct execution *execution_new(struct run *run);
void execution_free(struct execution *execution);

void execution_listen(struct execution *execution, const struct execution_listener *listener,
                      void *owner);
/* Takes a worker, and sends it the program. No frame comes before this returns. */
MUST_USE bool execution_start(struct execution *execution, bool is_replay, struct error *error);

enum worker_condition {
    WORKER_MAY_BE_BUSY,
    WORKER_IS_IDLE,
    WORKER_HAS_RETURNED, /* so the pool may reset it, and use it again */
};

/* Lets the worker go, if there is one. What is sent afterwards is dropped. */
void execution_stop(struct execution *execution, enum worker_condition condition);

/* Keeps a worker that waits for nothing but calls, and allows it no frame. False if it is not such.
 */
bool execution_suspend(struct execution *execution);
bool execution_is_suspended(const struct execution *execution);
/* Ends the suspension. False if the worker has gone meanwhile. */
bool execution_unsuspend(struct execution *execution);

/* Inside `on_done`: moves a value that was compacted off the loop into `value`. False if it was
 * not. */
bool execution_take_value(struct execution *execution, struct buf *value);

/* In a session: whether the program has ended, and left its worker able to serve the next run. */
bool execution_awaits_start(const struct execution *execution);
/* Hands that worker over. The execution can only be freed afterwards. */
struct worker_host *execution_take_worker(struct execution *execution);
/* Takes such a worker for execution_start to use. False if it has died, or memory ran out. */
MUST_USE bool execution_adopt_worker(struct execution *execution, struct worker_host *host);
/* Before execution_start: the worker will go on to replay this journal, after the run's own. */
void execution_expect_journal(struct execution *execution, struct span journal);

/* Gives the worker a call's result, or the JSON of its error. */
void execution_answer_call(struct execution *execution, uint32_t seq, bool is_error,
                           struct value value);
/* The same for the list that it waits for. */
void execution_answer_list(struct execution *execution, bool is_error, struct value value);
/* For a replay: sends a FRAME_TICK or a FRAME_FINISH again. */
void execution_resend(struct execution *execution, enum frame_kind kind);

/* Whether the program can do nothing until a call settles or a timer fires. */
bool execution_is_waiting(const struct execution *execution);
/* Whether the program can do nothing at all until that call settles. */
bool execution_is_blocked_on(const struct execution *execution, uint32_t seq);
bool execution_has_timer(const struct execution *execution);

/* For EVENT_MAY_BE_STALLED: see after_return.h. */
void execution_check_for_stall(struct execution *execution);
/* For EVENT_DEADLINE. */
void execution_time_out(struct execution *execution);
/* How long the calls that are open may take, now that the program is done. */
double execution_drain_ms(const struct execution *execution);

/* Adds a log line of a stored run to the result. */
void execution_restore_log(struct execution *execution, const struct log_entry *entry);
void execution_update_stats(struct execution *execution);

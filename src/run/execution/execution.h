/*
 * A run's worker: it sends the program, checks all that the worker sends back, and gives it the
 * answers to its calls. A run may have several workers, one after another.
 */
#pragma once

#include "run/calls/functions.h"
#include "worker_host/worker_host.h"

/* A call as the worker made it, with a function that it was given and valid JSON. */
struct call_request {
    uint32_t seq; /* from 1, in the order in which the program makes them */
    const struct function *function;
    struct value input;
    struct span fault; /* why the input does not fit the function's schema; mostly absent */
};

/* Who answers the program: the run's live parts, or a replay of the journal. */
struct execution_listener {
    void (*on_call)(struct run *run, const struct call_request *request);
    /* The worker waits for this namespace's functions, which it has not been sent before. */
    void (*on_list)(struct run *run, uint32_t namespace);
    /* The worker has handled every frame, and waits for another. */
    void (*on_idle)(struct run *run);
    void (*on_done)(struct run *run, const struct frame *done);
};

/* NULL if memory ran out. */
struct execution *execution_new(struct run *run);
void execution_free(struct execution *execution);

void execution_listen(struct execution *execution, const struct execution_listener *listener);
/* Takes a worker, and sends it the program. No frame comes before this returns. */
MUST_USE bool execution_start(struct execution *execution, struct error *error);
/* Lets the worker go, if there is one. What is sent afterwards is dropped. */
void execution_stop(struct execution *execution, enum worker_release how);
/* Kills the worker, keeps the log lines that it had written, and ends the run at its timeout. */
void execution_time_out(struct execution *execution);

/* Keeps a pending run's worker, and allows it no frame. False unless it waits only for calls. */
bool execution_make_dormant(struct execution *execution);
bool execution_is_dormant(const struct execution *execution);
/* Ends the dormancy. False if the worker has gone meanwhile. */
bool execution_wake(struct execution *execution);

/* In a session: whether the program has ended, and left its worker able to serve the next run. */
bool execution_awaits_start(const struct execution *execution);
/* Hands that worker over. The execution can only be freed afterwards. */
struct worker_host *execution_take_worker(struct execution *execution);
/* Takes such a worker for execution_start to use. False if it has died, or memory ran out. */
MUST_USE bool execution_adopt_worker(struct execution *execution, struct worker_host *host);
/* Before execution_start: the worker will go on to replay this journal, after the run's own. */
void execution_expect_journal(struct execution *execution, struct span journal);

/* Gives the worker a call's result, or the JSON of its error. */
void execution_settle_call(struct execution *execution, uint32_t seq, bool is_error,
                           struct value value);
/* Gives the worker the list, schema or code that it is blocked on, or the JSON of an error. */
void execution_reply(struct execution *execution, bool is_error, struct value value);
void execution_send(struct execution *execution, const struct frame *frame);

/* Whether the worker has handled every frame, and waits for another. */
bool execution_is_idle(const struct execution *execution);
/* Whether the program can do nothing until a call settles or a timer fires. */
bool execution_is_waiting(const struct execution *execution);
/* Whether the program can do nothing at all until that call settles. */
bool execution_is_blocked_on(const struct execution *execution, uint32_t seq);
bool execution_has_timer(const struct execution *execution);
/* The calls that the present worker has made for this run. */
uint32_t execution_call_count(const struct execution *execution);

/* Brings the result's time, CPU time, memory and count of dropped logs up to date. */
void execution_update_stats(struct execution *execution);

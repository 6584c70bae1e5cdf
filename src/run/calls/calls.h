/*
 * A run's calls. Each passes the caps, then the record of a retried run, then approval, then the
 * queue and the store, and only then reaches its provider. docs/internals.md draws the stages.
 */
#pragma once

#include "run/execution/execution.h"
#include "run/journal/history.h"

/* It owns the entries in the result's list of calls. NULL if memory ran out. */
struct calls *calls_new(struct run *run);
void calls_free(struct calls *calls);

/* Brings back a call of a stored run. False if memory ran out. */
MUST_USE bool calls_restore(struct calls *calls, const struct past_call *past);
/* Takes a new call from the worker, and posts EVENT_CALLS_CHANGED. */
void calls_accept(struct run *run, const struct call_request *request);
/* Moves each call on as far as it can go. */
void calls_advance(struct run *run);

enum calls_selection {
    CALLS_UNSENT, /* those that have not been given their turn to be sent */
    CALLS_NOT_DEFERRED,
    CALLS_ALL,
};

/* Ends those calls without an answer. */
void calls_abandon(struct calls *calls, enum calls_selection which);

/* The first of these that describes an open call. */
enum calls_state {
    CALLS_UNDER_WAY,   /* it gets further without a person or a client */
    CALLS_WITH_PERSON, /* a person is being asked about it */
    CALLS_DEFERRED,    /* it waits for the run to be resumed */
    CALLS_HELD,        /* a retry holds it back */
    CALLS_NONE,
};

enum calls_state calls_state(const struct calls *calls);
bool calls_await_resume(const struct calls *calls);
bool calls_await_client(const struct calls *calls, uint32_t seq);
/* Whether the open calls all wait for a client's result. */
bool calls_await_only_clients(const struct calls *calls);
/* The lowest seq of a call that waits for an answer, which another process may store; or 0. */
uint32_t calls_first_unanswered(const struct calls *calls);
/* Whether a call cannot go on until a commit succeeds. */
bool calls_await_commit(const struct calls *calls);
/* When a call was last sent or settled; now, while one waits for a person or for the store. */
double calls_last_activity(const struct calls *calls);

/*
 * A run's part in its session: it waits for its turn, gets a worker that has the session's state,
 * and leaves that worker for the next run. If this process has no such worker, the session's
 * earlier runs are replayed on a new one, with no provider in reach.
 */
#pragma once

#include "run/internal.h"
#include "run/sessions/records.h"

/* Joins this process's queue for the session that the run's request names. */
struct session *session_new(struct run *run, struct error *error);
/* Call it before the run's other parts are freed. NULL is ignored, here and by session_turn_of. */
void session_free(struct session *session);

const struct session_key *session_key_of(const struct session *session);
/* True if no earlier run of this process is in the queue. Otherwise `on_first` follows. */
bool session_await_first(struct session *session, void (*on_first)(void *owner), void *owner);
/* Takes the row as it was when the store gave a new run its turn. */
void session_set_row(struct session *session, const struct session_row *row);

/* Readies the run's execution, and then calls `on_ready`, perhaps at once. Or it ends the run. */
void session_prepare(struct session *session, void (*on_ready)(struct run *run));
/* For a run that has ended. False if there is no session, or if the run keeps its turn. */
bool session_turn_of(const struct session *session, struct session_turn *turn);

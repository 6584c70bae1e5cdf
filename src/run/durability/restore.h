/*
 * Puts the supervisor's side of a stored run back as it was; a replay then does the worker's. A
 * resume takes the first four steps in order. The history must last until the last of them.
 */
#pragma once

#include "run/internal.h"
#include "run/journal/history.h"

/* Completes the run's request, and gives it the stored namespaces. */
MUST_USE bool restore_settings(struct run *run, const struct history *history, struct error *error);
/* Calls `on_ready`, perhaps at once, when the providers that the run used have their catalogs. */
void restore_await_catalogs(struct run *run, const struct history *history,
                            void (*on_ready)(void *owner), void *owner);
/* Fills the table of functions. Refuses the resume if an open call's function has gone. */
MUST_USE bool restore_functions(struct run *run, const struct history *history,
                                struct error *error);
/* Brings back the calls, logs and usage. Takes the history's journal and answers. */
MUST_USE bool restore_progress(struct run *run, struct history *history, struct error *error);

/* All that a past run of a session needs, with stand-ins for its providers. Takes the journal. */
MUST_USE bool restore_past_run(struct run *run, struct history *history, int64_t memory_mb,
                               struct error *error);

/* The run's request and table of functions borrow from it, so free it after them. */
void restore_free(struct restoration *restoration);

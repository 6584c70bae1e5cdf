/*
 * Takes a run's journal to the store, once there is a reason to, and tells the run what each commit
 * brings back. Without a store it commits nothing, and a proposed decision stands at once.
 */
#pragma once

#include "run/dormant.h"
#include "run/internal.h"

/* NULL if memory ran out. */
struct persistence *persist_new(struct run *run);
void persist_free(struct persistence *persistence);

/* For a run that is in the store, and has been claimed with that fence. */
MUST_USE bool persist_take_lease(struct persistence *persistence, int64_t fence, int64_t parts,
                                 struct error *error);
/* Says that the store has all of the journal so far, and takes the run's stored answers. */
void persist_mark_stored(struct persistence *persistence, struct buf *answers);
/* The run has been launched. Until now, a commit only renewed the lease. */
void persist_begin(struct persistence *persistence);

/*
 * Stores the journal so far, and returns the commit's number. EVENT_CALLS_CHANGED follows, or
 * EVENT_ANSWERS_READ if a call waits for a decision.
 */
uint64_t persist_now(struct persistence *persistence);
/* The number 0 stands for no commit, and has always been reached. */
bool persist_has_committed(const struct persistence *persistence, uint64_t number);
/* Adds new journal entries to the next commit, if the run is already in the store. */
void persist_soon(struct persistence *persistence);

/* Offers a decision to the store. EVENT_ANSWERS_READ follows. */
void persist_propose(struct persistence *persistence, const struct answer *decision);
/* The run's ENTRY_ANSWERs, as the store last had them. */
struct span persist_answers(const struct persistence *persistence);

/*
 * For a run that has ended. One that `never_began` goes back to pending, unchanged. True if a
 * last commit is under way, and EVENT_STORED will follow.
 */
bool persist_finish(struct persistence *persistence, bool never_began);

/*
 * For a dormant run: stores the results, and marks the run as running again. `waited_ms` is the
 * time of a result that names none. EVENT_WOKEN follows, or the run is refused.
 */
void persist_retake(struct persistence *persistence, const struct answers *results,
                    double waited_ms);

/*
 * A pending run that still has its worker, so that a resume which comes soon needs no replay. In
 * the store it is pending like any other: another process may resume it, and then it cannot be
 * woken.
 */
#pragma once

#include "run/run.h"

/*
 * For `on_done`, of a request with `may_stay_dormant`. If this returns true, the run is not freed:
 * its owner must wake or discard it, and keep what its request borrowed until then.
 */
bool run_stay_dormant(struct run *run);
void run_discard(struct run *run);

/*
 * As run_resume with the run's own policy and providers. False, with no change, unless the answers
 * are results for calls that wait. `on_refused` means that the store has moved on, and that nothing
 * was changed: use run_resume instead.
 */
MUST_USE bool run_wake(struct run *run, const struct answers *answers,
                       const struct run_observer *observer, void *owner);

/* Identifies the stored state that a dormant run matches: each commit changes one of the two. */
struct run_version {
    int64_t fence, parts;
};

/* `{0}` unless each of the calls waits for its client. */
struct run_version run_version_for(const struct run *run, const uint32_t *seqs, size_t count);

/*
 * A process's lease on one running run: it writes the journal, one commit at a time, renews
 * itself, and brings back the answers and the cancellation that other processes have stored.
 */
#pragma once

#include "run/dormant.h"
#include "store/store.h"

struct run_lease;
struct session_turn;

struct commit_result {
    const struct error *failure; /* if not NULL, nothing may depend on this commit */
    bool is_lost;                /* it failed because the run is no longer this process's */
    bool is_cancelled;           /* with `is_lost`: the store already has the run as aborted */
    bool is_last;                /* the outcome of run_lease_release */
    struct span answers; /* answers and reservations, from the seq that `collect` returned */
};

/* Called from the loop only. */
struct run_lease_handler {
    /* Appends the journal's new entries. Returns the first seq that awaits an answer, or 0. */
    uint32_t (*collect)(void *owner, struct buf *entries);
    /* After each commit. The owner may free the lease only after the last one. */
    void (*on_commit)(void *owner, const struct commit_result *result);
};

MUST_USE bool run_lease_draw_fence(int64_t *fence, struct error *error);
/* The start of the code, as listings show it. */
struct span run_lease_preview(struct span code);

/* `parts` counts those of the run's journal in the store: with 0, the first commit creates it. */
struct run_lease *run_lease_new(const struct run *run, int64_t fence, int64_t parts,
                                const struct run_lease_handler *handler, void *owner,
                                struct error *error);
void run_lease_free(struct run_lease *lease);

/* Asks for a commit within `delay_ms`, and returns its number. */
uint64_t run_lease_commit(struct run_lease *lease, double delay_ms);
bool run_lease_has_committed(const struct run_lease *lease, uint64_t number);
/* Offers an answer. Another process's may be first, so the commit's result tells which stands. */
void run_lease_propose(struct run_lease *lease, const struct answer *answer);
/* Commits for the last time, and leaves the run with that status. `turn` may be NULL. */
void run_lease_release(struct run_lease *lease, enum run_status status,
                       const struct session_turn *turn);
/*
 * After a release that failed. If an outage was the cause, this returns true, and the lease then
 * owns itself: it stores the outcome when the database is back, so that no effect stays unknown.
 */
bool run_lease_outlive_owner(struct run_lease *lease, enum run_status status);
/*
 * After a release as pending: the next commit marks the run as running again. It is lost if anyone
 * else has taken the run, or has answered a call that is now proposed.
 */
void run_lease_retake(struct run_lease *lease);
struct run_version run_lease_version(const struct run_lease *lease);

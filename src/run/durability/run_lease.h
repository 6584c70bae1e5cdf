/*
 * A process's lease on one running run: it writes the journal, one commit at a time, renews
 * itself, and brings back what others have said about the run.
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
    struct span answers; /* the run's answers and reservations, from the call that was asked for */
};

/* Called from the loop only. */
struct run_lease_handler {
    /* Appends what is new for the journal. Returns the first seq whose answer it waits for, or 0.
     */
    uint32_t (*collect)(void *owner, struct buf *entries);
    /* After each commit. The owner may free the lease only after the last one. */
    void (*on_commit)(void *owner, const struct commit_result *result);
};

/* A run as it is, or will be, in the store. A lease copies it. */
struct run_lease_claim {
    const char *id, *tenant;
    struct span code;
    int64_t fence;
    int64_t parts; /* 0 if the first commit is to create the run */
};

MUST_USE bool run_lease_draw_fence(int64_t *fence, struct error *error);
/* The start of the code, as listings show it. */
struct span run_lease_preview(struct span code);

struct run_lease *run_lease_new(uv_loop_t *loop, struct store *store,
                                const struct run_lease_claim *claim,
                                const struct run_lease_handler *handler, void *owner,
                                struct error *error);
void run_lease_free(struct run_lease *lease);

/* Asks for a commit within `delay_ms`. Returns the number of the one that will have all there is to
 * collect. */
uint64_t run_lease_commit(struct run_lease *lease, double delay_ms);
bool run_lease_has_committed(const struct run_lease *lease, uint64_t number);
/* Offers an answer. The commit's result tells which one stands, since someone else's may be first.
 */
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

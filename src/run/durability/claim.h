/* What the store decides before a run may start or go on. This is done on the store's thread. */
#pragma once

#include "run/durability/snapshot.h"
#include "run/sessions/records.h"

enum verdict {
    VERDICT_START,    /* a new run; with `is_stored_first`, it is stored and ours */
    VERDICT_FOLLOW,   /* its key belongs to the run in the snapshot, so resume that */
    VERDICT_WAIT,     /* another holder is running it, or another run of its session */
    VERDICT_REPORT,   /* there is nothing to do: the snapshot has its result */
    VERDICT_CONTINUE, /* it is ours, and the snapshot has its journal */
};

struct claim {
    struct run_key key;
    int64_t fence, retention_ms;

    /* To go on with a stored run. */
    struct buf answers;       /* encoded */
    struct buf new_decisions; /* those of the answers that this claim was the first to store */
    bool can_decide;          /* the run would not just wait for approval again */

    /* To start one. */
    struct run_key retried; /* its id is empty if there is none */
    struct buf idempotency_key, settings, preview;
    bool is_stored_first; /* it has an idempotency key or a session */
    struct session_key session;
    struct session_row session_row;
    char fingerprint[DIGEST_SIZE];

    enum verdict verdict;
    struct snapshot snapshot;
    struct buf earlier; /* the ENTRY_EARLIERs that the retried run leaves to this one */
};

MUST_USE bool claim_start(struct claim *claim, struct database *database, struct error *error);
MUST_USE bool claim_resume(struct claim *claim, struct database *database, struct error *error);
void claim_free(struct claim *claim);

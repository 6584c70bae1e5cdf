/* What the store decides before a run may start or go on. This is done on the store's thread. */
#pragma once

#include "run/durability/snapshot.h"
#include "run/sessions/records.h"
#include "store/store.h"

enum claim_verdict {
    VERDICT_START,    /* a new run; with `is_stored_first`, it is stored and ours */
    VERDICT_FOLLOW,   /* its key belongs to the run in the snapshot, so resume that */
    VERDICT_WAIT,     /* another holder is running it, or another run of its session */
    VERDICT_REPORT,   /* there is nothing to do: the snapshot has its result */
    VERDICT_CONTINUE, /* it is ours, and the snapshot has its journal */
};

struct run_claim {
    struct store_job job; /* its `data` is the claim */
    struct run_key key;
    int64_t fence;

    /* To go on with a stored run. */
    struct buf answers;         /* encoded */
    bool can_decide;            /* this process can ask a person, or approves every call */
    bool has_unstored_decision; /* of a run that is ours: it waits for claim_store_decisions */

    /* To start one. */
    struct run_key retried; /* its id is empty if there is none */
    struct buf idempotency_key, settings, preview;
    bool is_stored_first; /* it has an idempotency key or a session */
    struct session_key session;
    struct session_row session_row;
    char fingerprint[DIGEST_SIZE];

    enum claim_verdict verdict;
    struct snapshot snapshot;
    struct buf earlier; /* the ENTRY_EARLIERs that the retried run leaves to this one */
};

/* Each is the `work` of the claim's job. */

/* With VERDICT_WAIT it fails with an ERROR_CONFLICT, so that nothing is stored. */
MUST_USE bool claim_start(void *data, struct database *database, struct error *error);
/*
 * If this takes the run, new decisions are only staged. The resume may yet be refused, and until
 * that is known no other process may see them, or the grants that they make.
 */
MUST_USE bool claim_resume(void *data, struct database *database, struct error *error);
/* Stores them, unless a contrary decision has come meanwhile, which is an ERROR_CONFLICT. */
MUST_USE bool claim_store_decisions(void *data, struct database *database, struct error *error);
void claim_free(struct run_claim *claim);

/* For resume.c and restore.c: what a run needs if the store has a say in how it starts. */
#pragma once

#include "run/journal/claim.h"
#include "run/journal/settings.h"
#include "run/state.h"
#include "store/store.h"

struct opening {
    struct run *run;
    struct store_job job;
    struct claim claim; /* the store's, while `is_with_store` */
    bool is_with_store, is_aborted;
    double poll_ms;

    struct settings settings; /* of a stored run */
    bool is_restoring;

    /* What the owner gets in place of the run's own result, if either. */
    bool has_stored_result, is_refused;
    struct error refusal;
};

/* restore.c: rebuilds the run from the claimed snapshot, once its providers have their catalogs. */

void restore_begin(struct run *run);
/* Goes ahead without those that have not answered. */
void restore_finish(struct run *run);

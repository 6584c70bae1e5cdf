/* Puts the supervisor's side of a stored run back as it was. A replay then does the worker's. */
#pragma once

#include "run/durability/snapshot.h"
#include "run/internal.h"

/*
 * Rebuilds the run from a snapshot that it has claimed, once the providers that it used have their
 * catalogs, and then launches or refuses it. It empties the snapshot, which must last until then.
 * The run borrows from what this returns, so free that last. It may be NULL.
 */
struct restoration *restore_start(struct run *run, struct snapshot *snapshot);
void restore_free(struct restoration *restoration);

/*
 * Fills and launches a run from run_new_past, with stand-ins for all its providers. It empties the
 * snapshot. The run borrows from `*restoration`, which the caller frees whatever the outcome.
 */
MUST_USE bool restore_past_run(struct run *run, struct snapshot *snapshot, int64_t memory_mb,
                               struct restoration **restoration, struct error *error);

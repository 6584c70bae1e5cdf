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

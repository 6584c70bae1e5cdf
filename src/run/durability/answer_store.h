/* A stored run's answers, which any process may add. The first answer to a call stands. */
#pragma once

#include "run/durability/snapshot.h"

/* Appends the message of the error with which a rejection that has ENTRY_STOPS ends its run. */
void answer_store_describe_stop(struct buf *message, const char *fn, const struct entry *rejection);

/* Appends an answer as an ENTRY_ANSWER. */
void answer_store_encode(struct buf *entries, const struct answer *answer);
/* `answers` may be NULL. */
MUST_USE bool answer_store_encode_all(struct buf *entries, const struct answers *answers,
                                      struct error *error);

/* The rest is for a job on the store's thread, and takes encoded answers. */

/* Stores the answer, and the grant that it makes, unless its call has an answer already. */
MUST_USE bool answer_store_add(struct database *database, const char *id,
                               const struct entry *answer, struct error *error);
/*
 * Checks answers against the calls of a loaded run. Unless the run has ended, the new ones are
 * staged: the snapshot shows them, and the store does not yet. A rejection that stops the run ends
 * it, if it has no holder.
 */
MUST_USE bool answer_store_stage(struct snapshot *snapshot, struct database *database,
                                 struct span answers, struct error *error);
struct span answer_store_staged(const struct snapshot *snapshot);
/* Stores the staged answers. */
MUST_USE bool answer_store_write(struct snapshot *snapshot, struct database *database,
                                 struct error *error);

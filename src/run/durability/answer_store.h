/* A stored run's answers, which any process may add. The first to a call stands. */
#pragma once

#include "run/durability/snapshot.h"

/* Appends the message of the error with which a rejection that has ENTRY_STOPS ends its run. */
void answer_store_describe_stop(struct buf *message, const char *fn, const struct entry *rejection);

/* Appends an answer as an ENTRY_ANSWER. */
void answer_store_encode(struct buf *entries, const struct answer *answer);
/* `answers` may be NULL. */
MUST_USE bool answer_store_encode_all(struct buf *entries, const struct answers *answers,
                                      struct error *error);

/* These are for a job on the store's thread. */

/* Stores one, and the grant that it makes, unless that call has its answer. */
MUST_USE bool answer_store_add(struct database *database, const char *id,
                               const struct entry *answer, struct error *error);
MUST_USE bool answer_store_withdraw(struct database *database, const char *id,
                                    const struct entry *decision, struct error *error);
/*
 * Checks encoded answers against a loaded run's calls, and stores them unless it has ended. The
 * decisions that were not there before are appended to `new_decisions`, which may be NULL.
 */
MUST_USE bool answer_store_accept(struct snapshot *snapshot, struct database *database,
                                  struct span answers, int64_t retention_ms,
                                  struct buf *new_decisions, struct error *error);

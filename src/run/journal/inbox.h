/* A stored run's answers, which any process may add. The first to a call stands. */
#pragma once

#include "run/journal/snapshot.h"

/* Appends an answer as an ENTRY_ANSWER. */
void inbox_encode(struct buf *entries, const struct answer *answer);
/* `answers` may be NULL. */
MUST_USE bool inbox_encode_all(struct buf *entries, const struct answers *answers,
                               struct error *error);

/* These two are for a job on the store's thread. */

/* Stores one, unless that call has its answer. */
MUST_USE bool inbox_add(struct database *database, const char *id, const struct entry *answer,
                        struct error *error);
/* Checks encoded answers against a loaded run's calls, and stores them unless it has ended. */
MUST_USE bool inbox_accept(struct snapshot *snapshot, struct database *database,
                           struct span answers, struct error *error);

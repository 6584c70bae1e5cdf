/*
 * What a job can do with the store's tables. The journal's entries and the answers are just bytes
 * here: run/journal/entry.h gives them meaning.
 *
 * A running run has one holder, a process, which renews its lease by writing. Each time that a run
 * is taken it gets a new fence, and only a write that shows the present fence counts. So a holder
 * that was wrongly thought dead can add nothing, and so can start no further effect.
 */
#pragma once

#include "store/database.h"

#define ROW_ID_SIZE 21
#define ROW_FINGERPRINT_SIZE 65
#define ROW_RUNNING "running"
#define ROW_PENDING "pending"
#define ROW_EXPIRED "expired" /* why a session is lost */

struct run_row {
    char id[ROW_ID_SIZE]; /* empty if there is no such run */
    char status[16];      /* ROW_RUNNING, or that of a run result */
    char fingerprint[ROW_FINGERPRINT_SIZE];
    struct buf tenant, preview;
    int64_t created_ms, updated_ms;
    int64_t idle_ms; /* since it was updated, by the database's clock */
    int64_t holder, fence;
    int64_t parts; /* of its journal */
    bool cancelled;
};

void run_row_free(struct run_row *row);

struct new_run {
    const char *id, *tenant;
    struct span preview;
    struct span idempotency_key; /* may be absent */
    const char *fingerprint;     /* of the request that used the key */
    int64_t fence;
};

/* Adds it as running and held by us, unless its id or key is there. `row` gets whichever is. */
MUST_USE bool rows_create(struct database *database, const struct new_run *run, struct run_row *row,
                          struct error *error);
/* With `lock`, no one else changes the run, its journal or its answers until the job ends. */
MUST_USE bool rows_find(struct database *database, const char *id, bool lock, struct run_row *row,
                        struct error *error);
/* Writes the row's status, fence, parts and `cancelled`, with us as its holder from now. */
MUST_USE bool rows_update(struct database *database, const struct run_row *row,
                          struct error *error);
/* Sets `cancelled` alone, for the holder to find. */
MUST_USE bool rows_ask_to_cancel(struct database *database, const char *id, struct error *error);

/* Adds parts to the journal and counts them in `row`, which must then be updated. */
MUST_USE bool rows_add_to_journal(struct database *database, struct run_row *row,
                                  struct span entries, struct error *error);
MUST_USE bool rows_read_journal(struct database *database, const char *id, struct buf *entries,
                                struct error *error);

/* Does nothing if that call has an answer of that kind. */
MUST_USE bool rows_add_answer(struct database *database, const char *id, uint32_t seq,
                              const char *kind, struct span entry, bool *is_added,
                              struct error *error);
/* Among the answers, but it replaces the call's earlier one. */
MUST_USE bool rows_reserve(struct database *database, const char *id, uint32_t seq,
                           struct span entry, struct error *error);
/* The answers and reservations of the calls from `first_seq` on, in order. */
MUST_USE bool rows_read_answers(struct database *database, const char *id, uint32_t first_seq,
                                struct buf *entries, struct error *error);

struct row_filter {
    const char *tenant, *status; /* NULL for any */
    int64_t before_ms;           /* with `before_id`, the last row of the page before */
    const char *before_id;
    size_t limit;
};

/* Newest first. `rows` has room for `limit` of them, each zeroed or used before. */
MUST_USE bool rows_list(struct database *database, const struct row_filter *filter,
                        struct run_row *rows, size_t *count, struct error *error);
/* Deletes some of the runs and sessions whose retention period is over. */
MUST_USE bool rows_sweep(struct database *database, bool *has_more, struct error *error);

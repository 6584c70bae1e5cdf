/* One stored run, inside a job on the store's thread: reading it and ending it. */
#pragma once

#include "run/journal/history.h"
#include "run/stored.h"
#include "store/rows.h"

/* Which run a job is about. It is a copy, so the job may outlive whoever submitted it. */
struct run_key {
    char id[RUN_ID_SIZE];
    char *tenant; /* "" outside the server; NULL for any */
};

/* `id` may be NULL, to set only the tenant. An id that no run could have is an ERROR_MISSING. */
MUST_USE bool run_key_init(struct run_key *key, struct stored_scope scope, const char *id,
                           struct error *error);
void run_key_free(struct run_key *key);

/* `{0}` is an empty one. */
struct snapshot {
    struct run_row row;
    enum stored_state state;
    struct history history;     /* after snapshot_load */
    size_t stored_answers_size; /* of the history's answers; the rest is only staged */
};

void snapshot_free(struct snapshot *snapshot);

MUST_USE bool snapshot_state_of(struct database *database, const struct run_row *row,
                                enum stored_state *state, struct error *error);
/* Reads the row and the state. A job that changes the run must `lock` it. */
MUST_USE bool snapshot_find(struct snapshot *snapshot, struct database *database,
                            const struct run_key *key, bool lock, struct error *error);
MUST_USE bool snapshot_load(struct snapshot *snapshot, struct database *database,
                            struct error *error);
/* Reads the answers of a loaded run again. */
MUST_USE bool snapshot_load_answers(struct snapshot *snapshot, struct database *database,
                                    struct error *error);

/* Ends a loaded run that has no holder. */
MUST_USE bool snapshot_end(struct snapshot *snapshot, struct database *database,
                           enum run_status status, const char *name, const char *message,
                           struct error *error);
/* Ends such a run with OutcomeUnknown, because that call may or may not have taken effect. */
MUST_USE bool snapshot_end_as_unknown(struct snapshot *snapshot, struct database *database,
                                      const struct past_call *call, struct error *error);
MUST_USE bool snapshot_abort(struct snapshot *snapshot, struct database *database,
                             struct error *error);

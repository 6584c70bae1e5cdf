/*
 * Sessions in the store. A session is a list of stored runs, whose replay on one worker gives its
 * variables back. Its row also names the run whose turn it is, in whichever process.
 */
#pragma once

#include "run/durability/snapshot.h"
#include "run/journal/digest.h"

#define MAX_SESSIONS 1000 /* of one tenant */
/* A session that passes one of these goes on while it has its worker, but cannot be rebuilt. */
#define MAX_SESSION_RUNS 10000
#define MAX_SESSION_BYTES (256 * MIB)
#define MAX_SESSION_CPU_MS 60000

/* Which session a job is about. */
struct session_key {
    char id[DIGEST_SIZE]; /* of the tenant and the name; "" for no session */
    char name[129];
};

/* Refuses a name that is not 1 to 128 letters, digits and ._:@- */
MUST_USE bool session_key_init(struct session_key *key, const char *tenant, const char *name,
                               struct error *error);

struct session_row {
    bool exists;
    char current_run[RUN_ID_SIZE]; /* whose turn it is; "" if nobody's */
    char last_run[RUN_ID_SIZE];    /* the last run that it kept; "" if there is none */
    int64_t memory_mb, run_count, bytes, cpu_ms;
    char lost[160]; /* why it cannot be rebuilt; "" if it can */
};

/* What a run that has ended leaves to its session. */
struct session_turn {
    struct session_key key;
    bool is_kept; /* its worker went on to hold the session's state */
    bool can_be_replayed, has_earlier_runs;
    int64_t bytes, cpu_ms;
};

/* These two are for a job on the store's thread, and are safe to repeat. */

/*
 * Gives the run the turn, and fills `row`. A new session is made with `row->memory_mb`. While
 * another run has the turn, this sets `*must_wait`; if that run is pending, it is an
 * ERROR_CONFLICT.
 */
MUST_USE bool session_take_turn(struct database *database, const struct session_key *key,
                                const struct run_key *run, struct session_row *row, bool *must_wait,
                                struct error *error);
MUST_USE bool session_end_turn(struct database *database, const struct session_turn *turn,
                               const char *run_id, struct error *error);

/* A session's row and its runs, oldest first. */
struct session_history {
    struct session_row row;
    struct snapshot *runs;
    size_t count;
};

void session_history_free(struct session_history *history);

/* The rest are queries, as in run/stored.h. */

/* The callee may take what `history` holds, and leave it zeroed. */
typedef void session_history_callback(void *owner, struct session_history *history,
                                      const struct error *error);
/* `json` is an array of {name, tenant?, runs, bytes, createdAt, updatedAt, lost?}. */
typedef void sessions_callback(void *owner, struct span json, const struct error *error);

struct query *session_load(const struct run_context *context, const struct session_key *key,
                           session_history_callback *done, void *owner, struct error *error);

struct query *sessions_list(const struct run_context *context, struct stored_scope scope,
                            sessions_callback *done, void *owner, struct error *error);
/* Deletes the tenant's session, and gives it as a list of one. ERROR_MISSING if there is none. */
struct query *sessions_end(const struct run_context *context, const char *tenant, const char *name,
                           sessions_callback *done, void *owner, struct error *error);

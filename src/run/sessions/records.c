#include "run/sessions/records.h"

#include <stdio.h>

#include "base/emit.h"
#include "run/durability/query.h"
#include "run/sessions/workers.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._:@-"

bool session_key_init(struct session_key *key, const char *tenant, const char *name,
                      struct error *error)
{
    size_t size = strlen(name);
    if (size == 0 || size >= sizeof key->name || strspn(name, NAME_CHARACTERS) != size)
        return error_as(error, ERROR_INVALID,
                        "a session's name must be 1 to %zu letters, digits or characters of ._:@-",
                        sizeof key->name - 1);
    memcpy(key->name, name, size + 1);
    return digest_of(span_of(name), (struct value){.bytes = span_of(tenant)}, key->id) ||
           error_no_memory(error);
}

/* Turns */

static void read_row(void *owner, const struct cell *cells)
{
    struct session_row *row = owner;
    *row = (struct session_row){true, .memory_mb = cells[0].integer, .run_count = cells[1].integer,
                                .bytes = cells[2].integer, .cpu_ms = cells[3].integer};
    snprintf(row->current_run, sizeof row->current_run, "%.*s", SPAN_ARGS(cells[4].span));
    snprintf(row->last_run, sizeof row->last_run, "%.*s", SPAN_ARGS(cells[5].span));
    snprintf(row->lost, sizeof row->lost, "%.*s", SPAN_ARGS(cells[6].span));
}

#define SELECT_ROW                                                                    \
    "SELECT memory_mb, run_count, journal_bytes, cpu_ms, current_run, last_run, lost" \
    " FROM hutch_sessions WHERE id = $1"

static bool find_row(struct database *database, const char *id, bool lock, struct session_row *row,
                     struct error *error)
{
    *row = (struct session_row){0};
    struct statement select = {
        lock ? SELECT_ROW " {lock}" : SELECT_ROW, {SQL_TEXT(id)}, read_row, row};
    return database_run(database, &select, error);
}

static bool write_row(struct database *database, const char *id, const struct session_row *row,
                      struct error *error)
{
    struct statement update = {
        "UPDATE hutch_sessions SET memory_mb = $2, run_count = $3, journal_bytes = $4, cpu_ms = $5,"
        " current_run = $6, last_run = $7, lost = $8, updated_ms = {now}, expires_ms = {now} + $9"
        " WHERE id = $1",
        {SQL_TEXT(id), SQL_INTEGER(row->memory_mb), SQL_INTEGER(row->run_count),
         SQL_INTEGER(row->bytes), SQL_INTEGER(row->cpu_ms), SQL_TEXT(row->current_run),
         SQL_TEXT(row->last_run), SQL_TEXT(row->lost), SQL_INTEGER(database->retention_ms)},
    };
    return database_run(database, &update, error);
}

/* Expired sessions do not count against MAX_SESSIONS. */
static bool check_room(struct database *database, const char *tenant, struct error *error)
{
    struct statement count = {
        "SELECT count(*) FROM hutch_sessions WHERE tenant = $1 AND lost <> '" ROW_EXPIRED "'",
        {SQL_TEXT(tenant)}};
    int64_t present = 0;
    if (!database_get(database, count, &present, error))
        return false;
    return present < MAX_SESSIONS ||
           error_as(
               error, ERROR_CONFLICT,
               "there are %d sessions already, which is the most: end some, or use one of them",
               MAX_SESSIONS);
}

static bool create_row(struct database *database, const struct session_key *key, const char *tenant,
                       struct error *error)
{
    struct statement insert = {
        "INSERT INTO hutch_sessions (id, tenant, name, created_ms, updated_ms, expires_ms,"
        " memory_mb, run_count, journal_bytes, cpu_ms, current_run, last_run, lost)"
        " VALUES ($1, $2, $3, {now}, {now}, {now}, 0, 0, 0, 0, '', '', '') ON CONFLICT DO NOTHING",
        {SQL_TEXT(key->id), SQL_TEXT(tenant), SQL_TEXT(key->name)},
    };
    return check_room(database, tenant, error) && database_run(database, &insert, error);
}

static bool has_waiting_call(const struct history *history)
{
    for (size_t i = 0; i < history->call_count; i++)
        if (past_call_open_wait(&history->calls[i]) != WAIT_NONE)
            return true;
    return false;
}

/* Ends the run that has the turn, if its process died, or if it never began. */
static bool take_turn_from(struct snapshot *run, struct database *database,
                           const struct run_key *key, bool *must_wait, struct error *error)
{
    /*
     * We hold the session's lock, and a running run's commit locks the run and then the session. To
     * avoid a deadlock, the run is first read without a lock, and locked only if it is not running.
     */
    for (int lock = 0; lock <= 1; lock++) {
        if (!snapshot_find(run, database, key, lock, error))
            return error->kind == ERROR_MISSING;
        *must_wait = run->state == STORED_RUNNING;
        if (*must_wait || run->state == STORED_ENDED)
            return true;
    }
    if (!snapshot_load(run, database, error))
        return false;
    const struct past_call *unknown = history_find_unknown(&run->history);
    if (unknown)
        return snapshot_end_as_unknown(run, database, unknown, error);
    if (has_waiting_call(&run->history))
        return error_as(
            error, ERROR_CONFLICT,
            "run %s of this session is pending, and a session's runs take turns: resume "
            "or cancel that run first, or use another session",
            key->id);
    return snapshot_end(run, database, RUN_ABORTED, "AbortError",
                        "The run was interrupted, and its session went on without it", error);
}

bool session_take_turn(struct database *database, const struct session_key *key,
                       const struct run_key *run, struct session_row *row, bool *must_wait,
                       struct error *error)
{
    struct session_row stored;
    *must_wait = false;
    if (!find_row(database, key->id, true, &stored, error) ||
        (!stored.exists && !(create_row(database, key, run->tenant, error) &&
                             find_row(database, key->id, true, &stored, error))))
        return false;
    if (stored.current_run[0] && strcmp(stored.current_run, run->id) != 0) {
        struct run_key other = {.tenant = run->tenant};
        struct snapshot snapshot = {0};
        memcpy(other.id, stored.current_run, RUN_ID_SIZE);
        bool ok = take_turn_from(&snapshot, database, &other, must_wait, error);
        snapshot_free(&snapshot);
        if (!ok || *must_wait)
            return ok;
    }
    memcpy(stored.current_run, run->id, RUN_ID_SIZE);
    if (!stored.run_count) {
        if (strcmp(stored.lost, ROW_EXPIRED) == 0 && !check_room(database, run->tenant, error))
            return false;
        stored.memory_mb = row->memory_mb;
        stored.lost[0] = '\0'; /* an empty session that has expired has lost nothing */
    }
    *row = stored;
    return write_row(database, key->id, row, error);
}

static const char *reason_for_loss(const struct session_row *row, const struct session_turn *turn)
{
    if (!turn->can_be_replayed)
        return "one of its runs read and wrote more than its journal holds, a quarter of memoryMb";
    if (row->run_count > MAX_SESSION_RUNS)
        return "it has had too many runs to replay";
    if (row->bytes > (int64_t)MAX_SESSION_BYTES)
        return "the journals of its runs are too large to replay";
    return row->cpu_ms > MAX_SESSION_CPU_MS ? "its replay would take too long" : "";
}

bool session_end_turn(struct database *database, const struct session_turn *turn,
                      const char *run_id, struct error *error)
{
    const char *id = turn->key.id;
    struct session_row row;
    if (!find_row(database, id, true, &row, error))
        return false;
    if (strcmp(row.current_run, run_id) != 0)
        return true;
    row.current_run[0] = '\0';
    if (!turn->is_kept)
        return write_row(database, id, &row, error);
    snprintf(row.last_run, sizeof row.last_run, "%s", run_id);
    row.run_count++;
    row.bytes += turn->bytes;
    row.cpu_ms += turn->cpu_ms;
    if (!row.lost[0])
        snprintf(row.lost, sizeof row.lost, "%s", reason_for_loss(&row, turn));
    struct statement add = {
        "INSERT INTO hutch_session_runs (session_id, position, run_id) VALUES ($1, $2, $3)",
        {SQL_TEXT(id), SQL_INTEGER(row.run_count), SQL_TEXT(run_id)},
    };
    struct statement forget = {"DELETE FROM hutch_session_runs WHERE session_id = $1",
                               {SQL_TEXT(id)}};
    return database_run(database, row.lost[0] ? &forget : &add, error) &&
           write_row(database, id, &row, error);
}

/* Loading a session */

struct history_query {
    struct query base;
    struct session_key key;
    session_history_callback *done;
    struct session_history history;
};

void session_history_free(struct session_history *history)
{
    for (size_t i = 0; i < history->count; i++)
        snapshot_free(&history->runs[i]);
    free(history->runs);
    *history = (struct session_history){0};
}

static void note_run_id(void *owner, const struct cell *cells)
{
    struct session_history *history = owner;
    if (history->count < (size_t)history->row.run_count)
        snprintf(history->runs[history->count++].row.id, ROW_ID_SIZE, "%.*s",
                 SPAN_ARGS(cells[0].span));
}

static bool load_history(void *data, struct database *database, struct error *error)
{
    struct history_query *query = data;
    struct session_history *history = &query->history;
    session_history_free(history);
    if (!find_row(database, query->key.id, false, &history->row, error))
        return false;
    if (history->row.lost[0] || history->row.run_count <= 0)
        return true;
    if (!(history->runs = calloc((size_t)history->row.run_count, sizeof *history->runs)))
        return error_no_memory(error);
    struct statement select = {
        "SELECT run_id FROM hutch_session_runs WHERE session_id = $1 ORDER BY position",
        {SQL_TEXT(query->key.id)},
        note_run_id,
        history};
    if (!database_run(database, &select, error))
        return false;
    for (size_t i = 0; i < history->count; i++)
        if (!snapshot_load(&history->runs[i], database, error))
            return false;
    return history->count == (size_t)history->row.run_count ||
           error_set(error, "the record of session %s is damaged", query->key.name);
}

static void deliver_history(void *data, const struct error *error)
{
    struct history_query *query = data;
    query->done(query->base.owner, &query->history, error);
}

static void clear_history(void *query)
{
    session_history_free(&((struct history_query *)query)->history);
}

struct query *session_load(const struct run_context *context, const struct session_key *key,
                           session_history_callback *done, void *owner, struct error *error)
{
    static const struct query_type type = {sizeof(struct history_query), JOB_READS, load_history,
                                           deliver_history, clear_history};
    struct history_query *query =
        query_new(context, &type, (struct stored_scope){0}, NULL, owner, error);
    if (!query)
        return NULL;
    query->key = *key;
    query->done = done;
    return query_submit(&query->base, true, error);
}

/* Listing and ending sessions */

struct sessions_query {
    struct query base;
    struct session_key key; /* of the session to end */
    sessions_callback *done;
    struct buf json;
};

static void emit_session(void *owner, const struct cell *cells)
{
    struct buf *out = owner;
    emit_item(out);
    buf_append_char(out, '{');
    emit_string_field(out, "name", cells[0].span);
    emit_string_field(out, "tenant", cells[1].span.size ? cells[1].span : SPAN_NONE);
    emit_integer_field(out, "runs", cells[2].integer);
    emit_integer_field(out, "bytes", cells[3].integer);
    emit_time_field(out, "createdAt", cells[4].integer);
    emit_time_field(out, "updatedAt", cells[5].integer);
    emit_string_field(out, "lost", cells[6].span.size ? cells[6].span : SPAN_NONE);
    buf_append_char(out, '}');
}

#define LISTED_COLUMNS " name, tenant, run_count, journal_bytes, created_ms, updated_ms, lost"

static bool emit_sessions(struct sessions_query *query, struct database *database, const char *sql,
                          const char *parameter, struct error *error)
{
    buf_free(&query->json);
    buf_append_char(&query->json, '[');
    bool ok = database_run(
        database, &(struct statement){sql, {SQL_TEXT(parameter)}, emit_session, &query->json},
        error);
    buf_append_char(&query->json, ']');
    return ok && (!query->json.failed || error_no_memory(error));
}

#define SELECT_SESSIONS "SELECT" LISTED_COLUMNS " FROM hutch_sessions "

static bool list_sessions(void *data, struct database *database, struct error *error)
{
    struct sessions_query *query = data;
    const char *tenant = query->base.key.tenant;
    const char *sql = tenant ? SELECT_SESSIONS "WHERE tenant = $1 ORDER BY updated_ms DESC"
                             : SELECT_SESSIONS
                          "WHERE CAST($1 AS TEXT) IS NULL ORDER BY updated_ms DESC";
    return emit_sessions(query, database, sql, tenant, error);
}

static bool delete_session(void *data, struct database *database, struct error *error)
{
    struct sessions_query *query = data;
    return emit_sessions(query, database,
                         "DELETE FROM hutch_sessions WHERE id = $1 RETURNING" LISTED_COLUMNS,
                         query->key.id, error) &&
           (!span_is(buf_span(&query->json), "[]") ||
            error_as(error, ERROR_MISSING, "there is no session named %s", query->key.name));
}

static void deliver_sessions(void *data, const struct error *error)
{
    const struct sessions_query *query = data;
    query->done(query->base.owner, buf_span(&query->json), error);
}

static void clear_sessions(void *query)
{
    buf_free(&((struct sessions_query *)query)->json);
}

struct query *sessions_list(const struct run_context *context, struct stored_scope scope,
                            sessions_callback *done, void *owner, struct error *error)
{
    static const struct query_type type = {sizeof(struct sessions_query), JOB_READS, list_sessions,
                                           deliver_sessions, clear_sessions};
    struct sessions_query *query = query_new(context, &type, scope, NULL, owner, error);
    if (!query)
        return NULL;
    query->done = done;
    return query_submit(&query->base, true, error);
}

struct query *sessions_end(const struct run_context *context, const char *tenant, const char *name,
                           sessions_callback *done, void *owner, struct error *error)
{
    static const struct query_type type = {sizeof(struct sessions_query), JOB_CHANGES,
                                           delete_session, deliver_sessions, clear_sessions};
    struct sessions_query *query =
        query_new(context, &type, (struct stored_scope){tenant}, NULL, owner, error);
    if (!query)
        return NULL;
    query->done = done;
    bool is_named = session_key_init(&query->key, tenant, name, error);
    if (is_named)
        session_workers_drop(context->session_workers, query->key.id);
    return query_submit(&query->base, is_named, error);
}

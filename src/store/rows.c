#include "store/rows.h"

#include <stdio.h>

#define SWEEP_BATCH 200
#define EXPIRED_SESSION_MS (INT64_C(90) * 86400000)
#define MAX_PART_SIZE (8 * MIB)

#define SELECT_RUN                                                                                 \
    "SELECT id, status, fingerprint, tenant, preview, created_ms, updated_ms, {now} - updated_ms," \
    " holder, fence, parts, cancelled FROM hutch_runs "

void run_row_free(struct run_row *row)
{
    buf_free(&row->tenant);
    buf_free(&row->preview);
    *row = (struct run_row){0};
}

static void read_run(void *owner, const struct cell *cells)
{
    struct run_row *row = owner;
    run_row_free(row);
    snprintf(row->id, sizeof row->id, "%.*s", SPAN_ARGS(cells[0].span));
    snprintf(row->status, sizeof row->status, "%.*s", SPAN_ARGS(cells[1].span));
    snprintf(row->fingerprint, sizeof row->fingerprint, "%.*s", SPAN_ARGS(cells[2].span));
    buf_append(&row->tenant, cells[3].span);
    buf_append(&row->preview, cells[4].span);
    row->created_ms = cells[5].integer;
    row->updated_ms = cells[6].integer;
    row->idle_ms = cells[7].integer;
    row->holder = cells[8].integer;
    row->fence = cells[9].integer;
    row->parts = cells[10].integer;
    row->cancelled = cells[11].integer;
}

static bool select_run(struct database *database, struct statement query, struct run_row *row,
                       struct error *error)
{
    run_row_free(row);
    query.on_row = read_run;
    query.owner = row;
    return database_run(database, &query, error) && (!row->tenant.failed || error_no_memory(error));
}

bool rows_find(struct database *database, const char *id, bool lock, struct run_row *row,
               struct error *error)
{
    const char *sql = lock ? SELECT_RUN "WHERE id = $1 {lock}" : SELECT_RUN "WHERE id = $1";
    return select_run(database, (struct statement){sql, {SQL_TEXT(id)}}, row, error);
}

bool rows_create(struct database *database, const struct new_run *run, struct run_row *row,
                 struct error *error)
{
    struct statement insert = {
        "INSERT INTO hutch_runs (id, tenant, status, preview, created_ms, updated_ms, expires_ms,"
        " idempotency_key, fingerprint, holder, fence, cancelled, parts)"
        " VALUES ($1, $2, '" ROW_RUNNING "', $3, {now}, {now}, {now} + $4, $5, $6, $7, $8, 0, 0)"
        " ON CONFLICT DO NOTHING",
        {SQL_TEXT(run->id), SQL_TEXT(run->tenant), SQL_BYTES(run->preview),
         SQL_INTEGER(database->retention_ms + LEASE_MS), SQL_BYTES(run->idempotency_key),
         SQL_TEXT(run->fingerprint), SQL_INTEGER(database->holder), SQL_INTEGER(run->fence)},
    };
    if (!database_run(database, &insert, error) || !rows_find(database, run->id, true, row, error))
        return false;
    struct statement by_key = {
        SELECT_RUN "WHERE tenant = $1 AND idempotency_key = $2",
        {SQL_TEXT(run->tenant), SQL_BYTES(run->idempotency_key)},
    };
    if (!row->id[0] && !select_run(database, by_key, row, error))
        return false;
    return row->id[0] || error_as(error, ERROR_BUSY, "the run with that key has just expired");
}

bool rows_update(struct database *database, const struct run_row *row, struct error *error)
{
    /* However short the retention period, a run does not expire between two renewals. */
    int64_t keep_ms =
        database->retention_ms + (strcmp(row->status, ROW_RUNNING) == 0 ? LEASE_MS : 0);
    struct statement update = {
        "UPDATE hutch_runs SET status = $2, fence = $3, parts = $4, cancelled = $5, holder = $6,"
        " updated_ms = {now}, expires_ms = {now} + $7 WHERE id = $1",
        {SQL_TEXT(row->id), SQL_TEXT(row->status), SQL_INTEGER(row->fence), SQL_INTEGER(row->parts),
         SQL_INTEGER(row->cancelled), SQL_INTEGER(database->holder), SQL_INTEGER(keep_ms)},
    };
    return database_run(database, &update, error);
}

bool rows_ask_to_cancel(struct database *database, const char *id, struct error *error)
{
    struct statement update = {"UPDATE hutch_runs SET cancelled = 1 WHERE id = $1", {SQL_TEXT(id)}};
    return database_run(database, &update, error);
}

bool rows_add_to_journal(struct database *database, struct run_row *row, struct span entries,
                         struct error *error)
{
    for (; entries.size; entries = span_after(entries, MAX_PART_SIZE)) {
        struct span part = {entries.data,
                            entries.size < MAX_PART_SIZE ? entries.size : MAX_PART_SIZE};
        struct statement insert = {
            "INSERT INTO hutch_journal (run_id, part, entries) VALUES ($1, $2, $3)",
            {SQL_TEXT(row->id), SQL_INTEGER(row->parts++), SQL_BYTES(part)},
        };
        if (!database_run(database, &insert, error))
            return false;
    }
    return true;
}

static void append_bytes(void *owner, const struct cell *cells)
{
    buf_append(owner, cells[0].span);
}

static bool select_bytes(struct database *database, struct statement query, struct buf *out,
                         struct error *error)
{
    query.on_row = append_bytes;
    query.owner = out;
    return database_run(database, &query, error) && (!out->failed || error_no_memory(error));
}

bool rows_read_journal(struct database *database, const char *id, struct buf *entries,
                       struct error *error)
{
    struct statement query = {
        "SELECT entries FROM hutch_journal WHERE run_id = $1 ORDER BY part",
        {SQL_TEXT(id)},
    };
    return select_bytes(database, query, entries, error);
}

bool rows_add_answer(struct database *database, const char *id, uint32_t seq, const char *kind,
                     struct span entry, bool *is_added, struct error *error)
{
    struct statement insert = {
        "INSERT INTO hutch_answers (run_id, seq, kind, entry) VALUES ($1, $2, $3, $4)"
        " ON CONFLICT DO NOTHING RETURNING seq",
        {SQL_TEXT(id), SQL_INTEGER(seq), SQL_TEXT(kind), SQL_BYTES(entry)},
    };
    int64_t added_seq = 0;
    bool ok = database_get(database, insert, &added_seq, error);
    *is_added = added_seq != 0;
    return ok;
}

bool rows_reserve(struct database *database, const char *id, uint32_t seq, struct span entry,
                  struct error *error)
{
    struct statement upsert = {
        "INSERT INTO hutch_answers (run_id, seq, kind, entry) VALUES ($1, $2, 'reservation', $3)"
        " ON CONFLICT (run_id, seq, kind) DO UPDATE SET entry = excluded.entry",
        {SQL_TEXT(id), SQL_INTEGER(seq), SQL_BYTES(entry)},
    };
    return database_run(database, &upsert, error);
}

bool rows_read_answers(struct database *database, const char *id, uint32_t first_seq,
                       struct buf *entries, struct error *error)
{
    struct statement query = {
        "SELECT entry FROM hutch_answers WHERE run_id = $1 AND seq >= $2 ORDER BY seq, kind",
        {SQL_TEXT(id), SQL_INTEGER(first_seq)},
    };
    return select_bytes(database, query, entries, error);
}

struct row_page {
    struct run_row *rows;
    size_t count;
};

static void add_to_listing(void *owner, const struct cell *cells)
{
    struct row_page *listing = owner;
    read_run(&listing->rows[listing->count++], cells);
}

#define PAGE                                                           \
    " AND (status = $2 OR $2 IS NULL) AND (created_ms, id) < ($3, $4)" \
    " ORDER BY created_ms DESC, id DESC LIMIT $5"

bool rows_list(struct database *database, const struct row_filter *filter, struct run_row *rows,
               size_t *count, struct error *error)
{
    struct row_page listing = {rows, 0};
    /* Two statements, so that a tenant's page can come from the index. */
    struct statement query = {
        filter->tenant ? SELECT_RUN "WHERE tenant = $1" PAGE
                       : SELECT_RUN "WHERE CAST($1 AS TEXT) IS NULL" PAGE,
        {SQL_TEXT(filter->tenant), SQL_TEXT(filter->status), SQL_INTEGER(filter->before_ms),
         SQL_TEXT(filter->before_id), SQL_INTEGER((int64_t)filter->limit)},
        add_to_listing,
        &listing,
    };
    bool ok = database_run(database, &query, error);
    *count = listing.count;
    return ok;
}

/* An expired session stays for a while without its runs, so that its next run is told. */
static bool sweep_sessions(struct database *database, struct error *error)
{
    struct statement count = {"SELECT count(*) FROM hutch_sessions WHERE expires_ms < {now}"};
    struct statement mark = {"UPDATE hutch_sessions SET lost = '" ROW_EXPIRED
                             "', expires_ms = {now} + $1"
                             " WHERE expires_ms < {now}",
                             {SQL_INTEGER(EXPIRED_SESSION_MS)}};
    int64_t due = 0;
    if (!database_get(database, count, &due, error))
        return false;
    return due == 0 ||
           (database_do(
                database,
                "DELETE FROM hutch_sessions WHERE expires_ms < {now} AND lost = '" ROW_EXPIRED "'",
                error) &&
            database_run(database, &mark, error) &&
            database_do(database,
                        "DELETE FROM hutch_session_runs WHERE session_id IN"
                        " (SELECT id FROM hutch_sessions WHERE lost = '" ROW_EXPIRED "')",
                        error));
}

/* A session needs its runs for as long as it lasts. */
#define DUE_RUNS                                             \
    "SELECT id FROM hutch_runs WHERE expires_ms < {now} AND" \
    " NOT EXISTS (SELECT 1 FROM hutch_session_runs WHERE run_id = id) LIMIT $1"

bool rows_sweep(struct database *database, bool *has_more, struct error *error)
{
    /* Look first: on SQLite even a DELETE of nothing waits for the writers' lock. */
    struct statement count = {"SELECT count(*) FROM (" DUE_RUNS ") AS due",
                              {SQL_INTEGER(SWEEP_BATCH)}};
    struct statement remove = {
        "DELETE FROM hutch_runs WHERE expires_ms < {now} AND id IN (" DUE_RUNS ")",
        {SQL_INTEGER(SWEEP_BATCH)}};
    int64_t due = 0;
    bool ok = sweep_sessions(database, error) && database_get(database, count, &due, error) &&
              (due == 0 || database_run(database, &remove, error));
    *has_more = due == SWEEP_BATCH;
    return ok;
}

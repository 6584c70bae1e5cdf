/* The tables of the store, and the steps that bring an older store up to date. */
#include "store/database.h"

#include <inttypes.h>

/* docs/store.md describes the columns. A step that has been released never changes: add one. */
static const char *const to_format_1[] = {
    "CREATE TABLE hutch_format (version BIGINT NOT NULL)",
    "INSERT INTO hutch_format VALUES (0)",
    "CREATE TABLE hutch_runs ("
    " id TEXT PRIMARY KEY, tenant TEXT NOT NULL, status TEXT NOT NULL, preview {bytes} NOT NULL,"
    " created_ms BIGINT NOT NULL, updated_ms BIGINT NOT NULL, expires_ms BIGINT NOT NULL,"
    " idempotency_key {bytes}, fingerprint TEXT,"
    " holder BIGINT NOT NULL, fence BIGINT NOT NULL, cancelled BIGINT NOT NULL,"
    " parts BIGINT NOT NULL)",
    "CREATE UNIQUE INDEX hutch_runs_by_key ON hutch_runs (tenant, idempotency_key)"
    " WHERE idempotency_key IS NOT NULL",
    "CREATE INDEX hutch_runs_by_tenant ON hutch_runs (tenant, created_ms, id)",
    "CREATE INDEX hutch_runs_by_expiry ON hutch_runs (expires_ms)",
    "CREATE TABLE hutch_journal ("
    " run_id TEXT NOT NULL REFERENCES hutch_runs ON DELETE CASCADE, part BIGINT NOT NULL,"
    " entries {bytes} NOT NULL, PRIMARY KEY (run_id, part))",
    "CREATE TABLE hutch_answers ("
    " run_id TEXT NOT NULL REFERENCES hutch_runs ON DELETE CASCADE, seq BIGINT NOT NULL,"
    " kind TEXT NOT NULL, entry {bytes} NOT NULL, PRIMARY KEY (run_id, seq, kind))",
    NULL,
};

static const char *const to_format_2[] = {
    "CREATE TABLE hutch_grants ("
    " subject TEXT PRIMARY KEY, signature TEXT NOT NULL, tenant TEXT NOT NULL,"
    " fn {bytes} NOT NULL, target {bytes} NOT NULL, created_ms BIGINT NOT NULL)",
    "CREATE INDEX hutch_grants_by_tenant ON hutch_grants (tenant)",
    "CREATE TABLE hutch_sessions ("
    " id TEXT PRIMARY KEY, tenant TEXT NOT NULL, name TEXT NOT NULL, created_ms BIGINT NOT NULL,"
    " updated_ms BIGINT NOT NULL, expires_ms BIGINT NOT NULL, memory_mb BIGINT NOT NULL,"
    " run_count BIGINT NOT NULL, journal_bytes BIGINT NOT NULL, cpu_ms BIGINT NOT NULL,"
    " current_run TEXT NOT NULL, last_run TEXT NOT NULL, lost TEXT NOT NULL)",
    "CREATE INDEX hutch_sessions_by_tenant ON hutch_sessions (tenant)",
    "CREATE TABLE hutch_session_runs ("
    " run_id TEXT PRIMARY KEY, position BIGINT NOT NULL,"
    " session_id TEXT NOT NULL REFERENCES hutch_sessions ON DELETE CASCADE)",
    "CREATE INDEX hutch_session_runs_in_order ON hutch_session_runs (session_id, position)",
    NULL,
};

static const char *const *const steps[] = {to_format_1, to_format_2};

#define FORMAT ((int64_t)COUNT_OF(steps))

static bool read_format(struct database *database, int64_t *format, struct error *error)
{
    *format = 0;
    if (!database_get(database, (struct statement){database->driver->has_format}, format, error))
        return false;
    struct statement query = {"SELECT version FROM hutch_format"};
    if (*format && !database_get(database, query, format, error))
        return false;
    if (*format < 0 || *format > FORMAT)
        return error_set(error,
                         "it has format %" PRId64 ", and this hutch reads formats up to %" PRId64
                         ": use a newer hutch",
                         *format, FORMAT);
    return true;
}

static bool migrate(struct database *database, struct error *error)
{
    const struct database_driver *driver = database->driver;
    int64_t format;
    /* Another process may have done it while this one waited for the lock. */
    if (!database_do(database, driver->begin_writing, error) ||
        (driver->lock_schema && !database_do(database, driver->lock_schema, error)) ||
        !read_format(database, &format, error))
        return false;
    for (; format < FORMAT; format++)
        for (const char *const *sql = steps[format]; *sql; sql++)
            if (!database_do(database, *sql, error))
                return false;
    struct statement update = {"UPDATE hutch_format SET version = $1", {SQL_INTEGER(FORMAT)}};
    return database_run(database, &update, error) && database_do(database, "COMMIT", error);
}

bool schema_prepare(struct database *database, struct error *error)
{
    int64_t format;
    return read_format(database, &format, error) && (format == FORMAT || migrate(database, error));
}

/* The PostgreSQL driver: one database, shared by the replicas of a server. */
#include <endian.h>
#include <inttypes.h>
#include <libpq-fe.h>
#include <stdio.h>

#include "base/authorities.h"
#include "base/list.h"
#include "store/database.h"

#define INT8_OID 20
#define INT4_OID 23

struct postgres {
    struct database database;
    PGconn *connection;
    struct list statements;
    unsigned statement_count;
};

struct prepared {
    struct list link;
    char name[16];
    int parameter_count;
};

static struct postgres *postgres_of(struct database *database)
{
    return CONTAINER_OF(database, struct postgres, database);
}

/* By the class of its SQLSTATE: connections, deadlocks, shutdowns and timeouts, a standby. */
static bool may_pass(const char *state)
{
    static const char *const passing[] = {"08", "40", "57", "55P03", "25006", "25P03"};
    for (size_t i = 0; i < COUNT_OF(passing); i++)
        if (span_starts_with(span_of(state), span_of(passing[i])))
            return true;
    return false;
}

static bool fail_with(enum error_kind kind, const char *message, struct error *error)
{
    return error_as(error, kind, "%.*s", (int)strcspn(message, "\n"), message);
}

/* Frees a result that is a failure. */
static bool check(const struct postgres *postgres, PGresult *result, struct error *error)
{
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return true;
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    bool is_busy = PQstatus(postgres->connection) != CONNECTION_OK ||
                   may_pass(PQresultErrorField(result, PG_DIAG_SQLSTATE));
    fail_with(is_busy ? ERROR_BUSY : ERROR_FAILED,
              message ? message : PQerrorMessage(postgres->connection), error);
    PQclear(result);
    return false;
}

static int count_parameters(const char *sql)
{
    long most = 0;
    while ((sql = strchr(sql, '$'))) {
        long number = strtol(++sql, NULL, 10);
        most = number > most ? number : most;
    }
    return (int)most;
}

static void *prepare(struct database *database, const char *sql, struct error *error)
{
    struct postgres *postgres = postgres_of(database);
    struct prepared *prepared = malloc(sizeof *prepared);
    if (!prepared) {
        error_no_memory(error);
        return NULL;
    }
    list_append(&postgres->statements, &prepared->link);
    snprintf(prepared->name, sizeof prepared->name, "s%u", postgres->statement_count++);
    prepared->parameter_count = count_parameters(sql);
    PGresult *result = PQprepare(postgres->connection, prepared->name, sql, 0, NULL);
    if (!check(postgres, result, error))
        return NULL;
    PQclear(result);
    return prepared;
}

/* Rows come in binary form, in which text and bytes are themselves. */
static struct cell column(const PGresult *result, int row, int index)
{
    if (PQgetisnull(result, row, index))
        return SQL_BYTES(SPAN_NONE);
    struct span span = {PQgetvalue(result, row, index), (size_t)PQgetlength(result, row, index)};
    Oid type = PQftype(result, index);
    if (type == INT8_OID && span.size == sizeof(uint64_t)) {
        uint64_t wide;
        memcpy(&wide, span.data, sizeof wide);
        return SQL_INTEGER((int64_t)be64toh(wide));
    }
    if (type == INT4_OID && span.size == sizeof(uint32_t)) {
        uint32_t narrow;
        memcpy(&narrow, span.data, sizeof narrow);
        return SQL_INTEGER((int32_t)be32toh(narrow));
    }
    return SQL_BYTES(span);
}

static bool run(struct database *database, void *handle, const struct statement *statement,
                struct error *error)
{
    struct postgres *postgres = postgres_of(database);
    const struct prepared *prepared = handle;
    char digits[SQL_MAX_CELLS][24];
    const char *values[SQL_MAX_CELLS];
    int sizes[SQL_MAX_CELLS], is_binary[SQL_MAX_CELLS];
    for (int i = 0; i < prepared->parameter_count; i++) {
        const struct cell *cell = &statement->parameters[i];
        snprintf(digits[i], sizeof digits[i], "%" PRId64, cell->integer);
        is_binary[i] = cell->type != CELL_INTEGER;
        values[i] = is_binary[i] ? cell->span.data : digits[i];
        sizes[i] = (int)cell->span.size;
    }
    PGresult *result = PQexecPrepared(postgres->connection, prepared->name,
                                      prepared->parameter_count, values, sizes, is_binary, 1);
    if (!check(postgres, result, error))
        return false;
    for (int i = 0; statement->on_row && i < PQntuples(result); i++) {
        struct cell row[SQL_MAX_CELLS] = {0};
        for (int j = 0; j < PQnfields(result) && j < SQL_MAX_CELLS; j++)
            row[j] = column(result, i, j);
        statement->on_row(statement->owner, row);
    }
    PQclear(result);
    return true;
}

/*
 * A holder's connection keeps an advisory lock, which ends with the process. It also ends with a
 * restart of the database, so holders then get a whole lease in which to come back.
 */
static bool has_lapsed(struct database *database, int64_t holder, int64_t renewed_ms, bool *lapsed,
                       struct error *error)
{
    struct statement query = {
        "SELECT 1 FROM"
        " (SELECT CAST(extract(epoch FROM pg_postmaster_start_time()) * 1000 AS BIGINT) AS started)"
        " AS server WHERE {now} - greatest($2, started) > $3 OR"
        " ($2 > started AND CAST($1 AS BIGINT) <> $4 AND pg_try_advisory_xact_lock_shared($1))",
        {SQL_INTEGER(holder), SQL_INTEGER(renewed_ms), SQL_INTEGER(LEASE_MS),
         SQL_INTEGER(database->holder)},
    };
    int64_t found = 0;
    bool ok = database_get(database, query, &found, error);
    *lapsed = found;
    return ok;
}

static void close_postgres(struct database *database)
{
    struct postgres *postgres = postgres_of(database);
    LIST_EACH(link, &postgres->statements)
        free(CONTAINER_OF(link, struct prepared, link));
    PQfinish(postgres->connection);
    free(postgres);
}

static const struct database_driver driver = {
    .now = "CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT)",
    .bytes = "BYTEA",
    .lock = "FOR UPDATE",
    .begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ",
    .begin_writing = "BEGIN ISOLATION LEVEL READ COMMITTED",
    .lock_schema = "SELECT pg_advisory_xact_lock(1752527971, 1)", /* "hutc" */
    .has_format = "SELECT 1 FROM pg_class"
                  " WHERE relname = 'hutch_format' AND pg_table_is_visible(oid)",
    .prepare = prepare,
    .run = run,
    .has_lapsed = has_lapsed,
    .close = close_postgres,
};

static void ignore_notice(void *unused, const char *message)
{
    (void)unused;
    (void)message;
}

/* sslrootcert=system makes libpq look where Debian keeps the authorities, on any distribution. */
static bool wants_system_authorities(const PQconninfoOption *options)
{
    const char *chosen = getenv("PGSSLROOTCERT");
    for (; options->keyword; options++)
        if (options->val && strcmp(options->keyword, "sslrootcert") == 0)
            chosen = options->val;
    return span_is(span_of(chosen), "system");
}

static bool connect_to(struct postgres *postgres, const char *url, struct error *error)
{
    /* libpq's own complaint would quote the URL, with its password. */
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    if (!options)
        return error_set(error, "its URL is malformed");
    const char *authorities = wants_system_authorities(options) ? authorities_file() : NULL;
    PQconninfoFree(options);

    /* The URL overrides the keys before it. libpq skips a key whose value is NULL. */
    const char *const keys[] = {"connect_timeout",
                                "tcp_user_timeout",
                                "keepalives_idle",
                                "client_encoding",
                                "fallback_application_name",
                                "dbname",
                                "sslrootcert",
                                "sslmode",
                                NULL};
    const char *const values[] = {"5",     "10000", "5",         "UTF8",
                                  "hutch", url,     authorities, authorities ? "verify-full" : NULL,
                                  NULL};
    postgres->connection = PQconnectdbParams(keys, values, 1);
    if (PQstatus(postgres->connection) != CONNECTION_OK)
        return fail_with(ERROR_BUSY, PQerrorMessage(postgres->connection), error);
    PQsetNoticeProcessor(postgres->connection, ignore_notice, NULL);

    /* The timeouts keep a frozen replica from holding rows, or waiting for them, without end. */
    struct statement announce = {
        "SELECT set_config('lock_timeout', '5s', false),"
        " set_config('idle_in_transaction_session_timeout', '8s', false), pg_advisory_lock($1)",
        {SQL_INTEGER(postgres->database.holder)},
    };
    return database_run(&postgres->database, &announce, error);
}

struct database *postgres_open(const char *url, int64_t holder, struct error *error)
{
    struct postgres *postgres = malloc(sizeof *postgres);
    if (!postgres) {
        error_no_memory(error);
        return NULL;
    }
    *postgres = (struct postgres){.database = {&driver, holder}};
    list_init(&postgres->statements);
    if (connect_to(postgres, url, error))
        return &postgres->database;
    database_close(&postgres->database);
    return NULL;
}

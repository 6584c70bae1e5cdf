/* The PostgreSQL driver: one database, shared by the replicas of a server. */
#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdio.h>

#include "base/authorities.h"
#include "base/clock.h"
#include "base/list.h"
#include "store/database.h"

#define INT8_OID 20
#define INT4_OID 23
#define READ_ONLY_STATE "25006"

/* A silent server is given up soon enough to renew a lease on a new connection. */
#define SILENCE_MS 4000
/* A live holder whose connection was cut has a new one within this time of its last renewal. */
#define RECONNECT_MS 1000

struct postgres {
    struct database database;
    PGconn *connection;
    struct list statements;
    unsigned statement_count;
    bool is_abandoned;    /* it fell silent, or its server has become a standby */
    struct error failure; /* of the last request that was sent */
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
static bool is_transient(const char *state)
{
    static const char *const transient[] = {"08", "40", "57", "55P03", READ_ONLY_STATE, "25P03"};
    for (size_t i = 0; i < COUNT_OF(transient); i++)
        if (span_starts_with(span_of(state), span_of(transient[i])))
            return true;
    return false;
}

static bool fail_with(enum error_kind kind, const char *message, struct error *error)
{
    return error_as(error, kind, "%.*s", (int)strcspn(message, "\n"), message);
}

/* Sends what is left of a request, and reads until its next result is whole. */
static bool await_result(PGconn *connection, struct error *error)
{
    for (;;) {
        int unsent = PQflush(connection);
        if (unsent < 0)
            break;
        if (!unsent && !PQisBusy(connection))
            return true;
        struct pollfd socket = {PQsocket(connection), unsent ? POLLIN | POLLOUT : POLLIN};
        int ready = poll(&socket, 1, SILENCE_MS);
        if (ready == 0)
            return error_as(error, ERROR_BUSY, "it has not answered for %d s", SILENCE_MS / 1000);
        if ((ready < 0 && errno != EINTR) || !PQconsumeInput(connection))
            break;
    }
    return fail_with(ERROR_BUSY, PQerrorMessage(connection), error);
}

static bool check(struct postgres *postgres, const PGresult *result, struct error *error)
{
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return true;
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    postgres->is_abandoned = span_is(span_of(state), READ_ONLY_STATE);
    bool is_busy = PQstatus(postgres->connection) != CONNECTION_OK || is_transient(state);
    return fail_with(is_busy ? ERROR_BUSY : ERROR_FAILED,
                     message ? message : PQerrorMessage(postgres->connection), error);
}

/* The result of the request that a PQsend function has begun, or NULL if it failed. */
static PGresult *finish_request(struct postgres *postgres, bool was_sent, struct error *error)
{
    PGconn *connection = postgres->connection;
    PGresult *result = NULL, *next = NULL;
    if (postgres->is_abandoned) {
        *error = postgres->failure;
        return NULL;
    }
    bool is_answered = was_sent || fail_with(ERROR_BUSY, PQerrorMessage(connection), error);
    while (is_answered && (is_answered = await_result(connection, error)) &&
           (next = PQgetResult(connection))) {
        PQclear(result);
        result = next;
    }
    postgres->is_abandoned |= !is_answered;
    if (is_answered && check(postgres, result, error))
        return result;
    postgres->failure = *error;
    PQclear(result);
    return NULL;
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
    bool was_sent = !postgres->is_abandoned &&
                    PQsendPrepare(postgres->connection, prepared->name, sql, 0, NULL);
    PGresult *result = finish_request(postgres, was_sent, error);
    if (!result)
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
    bool was_sent = !postgres->is_abandoned &&
                    PQsendQueryPrepared(postgres->connection, prepared->name,
                                        prepared->parameter_count, values, sizes, is_binary, 1);
    PGresult *result = finish_request(postgres, was_sent, error);
    if (!result)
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
 * A holder's connection keeps an advisory lock, which ends with the process, but also with the
 * connection. If the server has restarted since the renewal, or our own connection was lost, the
 * holder's may have been too, and it gets a whole lease in which to come back.
 */
static bool has_lapsed(struct database *database, int64_t holder, int64_t renewed_ms, bool *lapsed,
                       struct error *error)
{
    double reconnected_at = database->reconnected_at;
    struct statement query = {
        "SELECT 1 FROM (SELECT greatest({now} - $5,"
        "  CAST(extract(epoch FROM pg_postmaster_start_time()) * 1000 AS BIGINT)) AS back)"
        " AS server WHERE {now} - greatest($2, back) > $3 OR ($2 > back AND {now} - $2 > $6"
        "  AND CAST($1 AS BIGINT) <> $4 AND pg_try_advisory_xact_lock($1))",
        {SQL_INTEGER(holder), SQL_INTEGER(renewed_ms), SQL_INTEGER(LEASE_MS),
         SQL_INTEGER(database->holder),
         SQL_INTEGER(reconnected_at > 0 ? (int64_t)(clock_steady_ms() - reconnected_at)
                                        : INT64_MAX),
         SQL_INTEGER(RECONNECT_MS)},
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

    /* The URL overrides the settings before it. libpq skips one whose value is NULL. */
    const char *const settings[][2] = {
        {"connect_timeout", "4"},
        {"keepalives_idle", "5"},
        {"target_session_attrs", "read-write"},
        {"client_encoding", "UTF8"},
        {"fallback_application_name", "hutch"},
        {"dbname", url},
        {"sslrootcert", authorities},
        {"sslmode", authorities ? "verify-full" : NULL},
    };
    const char *keys[COUNT_OF(settings) + 1] = {0}, *values[COUNT_OF(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    PGconn *connection = postgres->connection = PQconnectdbParams(keys, values, 1);
    if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0)
        return fail_with(ERROR_BUSY, PQerrorMessage(connection), error);
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    return true;
}

/* Sets the connection up, and takes the lock that shows that this holder lives. */
static bool announce(struct database *database, struct error *error)
{
    /*
     * The timeouts keep a frozen replica from holding rows, or waiting for them, without end. The
     * lock is a shared one, since the server may not know yet that our last connection is gone.
     */
    struct statement configure = {
        "SELECT set_config('lock_timeout', '2s', false),"
        " set_config('idle_in_transaction_session_timeout', '8s', false),"
        " set_config('synchronous_commit', CASE current_setting('synchronous_commit')"
        "  WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false),"
        " pg_advisory_lock_shared($1)",
        {SQL_INTEGER(database->holder)},
    };
    /* An earlier connection of ours that the server still has may hold rows locked. */
    struct statement end_earlier = {
        "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'"
        " AND mode = 'ShareLock' AND objsubid = 1 AND pid <> pg_backend_pid()"
        " AND CAST(classid AS BIGINT) << 32 | CAST(objid AS BIGINT) = $1",
        {SQL_INTEGER(database->holder)},
    };
    return database_run(database, &configure, error) && database_run(database, &end_earlier, error);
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
    if (connect_to(postgres, url, error) && announce(&postgres->database, error))
        return &postgres->database;
    database_close(&postgres->database);
    return NULL;
}

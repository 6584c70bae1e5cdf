#include "store/connection.h"

#include "base/clock.h"
#include "store/rows.h"
#include "store/schema.h"

/* Long enough for a database to restart. A server that never answered is more likely misnamed. */
#define PATIENCE_MS 15000
#define FIRST_PATIENCE_MS 2500
#define SWEEP_EVERY_MS 600000

bool connection_flush(struct connection *connection, struct error *error)
{
    bool was_needed = connection->needs_flush;
    connection->needs_flush = false;
    return !was_needed || connection->database->driver->flush(connection->database, error);
}

void connection_close(struct connection *connection)
{
    struct error ignored;
    connection_flush(connection, &ignored);
    database_close(connection->database);
    connection->database = NULL;
}

bool connection_may_retry(const struct connection *connection, const struct store_job *job)
{
    bool is_unproven = !connection->has_connected && database_is_postgres(connection->location);
    double patience_ms = is_unproven ? FIRST_PATIENCE_MS : PATIENCE_MS;
    return job->failed && job->error.kind == ERROR_BUSY &&
           clock_steady_ms() - job->submitted_ms < patience_ms;
}

static bool connect_for(struct connection *connection, struct list *jobs, struct error *error)
{
    if (connection->database)
        return true;
    bool create = false;
    LIST_EACH(link, jobs)
        create |= store_job_of(link)->access == JOB_CREATES;
    connection->database = database_open(connection->location, connection->holder, create, error);
    if (!connection->database || !schema_prepare(connection->database, error)) {
        connection_close(connection);
        return false;
    }
    connection->has_connected = true;
    return true;
}

/* A failure here is left for the jobs to meet and report. */
static void sweep(struct connection *connection)
{
    if (connection->database->is_stand_in || clock_steady_ms() < connection->next_sweep_ms)
        return;
    struct error ignored;
    bool has_more = false;
    if (!rows_sweep(connection->database, &has_more, &ignored) || !has_more)
        connection->next_sweep_ms = clock_steady_ms() + SWEEP_EVERY_MS;
}

/* One transaction, for the jobs from `first` up to `end`. */
static bool transact(struct connection *connection, struct list *first, const struct list *end,
                     struct error *error)
{
    struct database *database = connection->database;
    const struct database_driver *driver = database->driver;
    bool reads = store_job_of(first)->access == JOB_READS;
    if (!database_do(database, reads ? driver->begin_reading : driver->begin_writing, error)) {
        if (database_is_postgres(connection->location))
            connection_close(connection);
        return false;
    }
    bool ok = true, must_flush = false;
    for (struct list *link = first; ok && link != end; link = link->next) {
        must_flush |= !reads && !store_job_of(link)->may_flush_later;
        ok = store_job_of(link)->work(store_job_of(link), database, error);
    }
    if (ok && database_do(database, "COMMIT", error)) {
        connection->needs_flush |= !reads && driver->flush;
        return !must_flush || connection_flush(connection, error);
    }
    struct error ignored;
    if (!database_do(database, "ROLLBACK", &ignored))
        connection_close(connection);
    return false;
}

static void set_outcome(const struct connection *connection, struct store_job *job, bool ok,
                        const struct error *error)
{
    job->failed = !ok;
    if (ok)
        return;
    job->error = *error;
    if (error->kind != ERROR_FAILED && error->kind != ERROR_BUSY)
        return;
    /* A URL may hold a password. */
    if (database_is_postgres(connection->location))
        error_wrap(&job->error, "cannot use the PostgreSQL store");
    else
        error_wrap(&job->error, "cannot use the store %s", connection->location);
}

void connection_attempt(struct connection *connection, struct list *jobs)
{
    struct error error;
    bool ok = connect_for(connection, jobs, &error);
    if (ok) {
        sweep(connection);
        ok = transact(connection, jobs->next, jobs, &error);
    }
    /* One job's fault must not fail those that only shared its commit. */
    bool part_them = !ok && error.kind != ERROR_BUSY && jobs->next != jobs->previous;
    LIST_EACH(link, jobs) {
        if (part_them)
            ok = connect_for(connection, jobs, &error) &&
                 transact(connection, link, link->next, &error);
        set_outcome(connection, store_job_of(link), ok, &error);
    }
    if (connection->database && connection->database->is_stand_in)
        connection_close(connection);
}

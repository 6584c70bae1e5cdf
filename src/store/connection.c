#include "store/connection.h"

#include <math.h>

#include "base/clock.h"
#include "store/rows.h"

/* Long enough for a database to restart. One that has never answered is more likely misnamed. */
#define RETRY_FOR_MS 15000
#define FIRST_RETRY_FOR_MS 2500

bool connection_flush(struct connection *connection, struct error *error)
{
    bool was_needed = connection->database && connection->needs_flush;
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
    double since = connection->down_since > 0 ? fmin(connection->down_since, job->submitted_ms)
                                              : job->submitted_ms;
    return clock_steady_ms() - since < (is_unproven ? FIRST_RETRY_FOR_MS : RETRY_FOR_MS);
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
    connection->database->retention_ms = connection->retention_ms;
    if (connection->has_connected)
        connection->database->reconnected_at = clock_steady_ms();
    connection->has_connected = true;
    return true;
}

/* Deletes expired runs when that is due. The jobs will meet any failure too, and report it. */
static void sweep(struct connection *connection)
{
    struct error ignored;
    bool has_more = false;
    if (clock_steady_ms() >= connection->next_sweep_ms &&
        (!rows_sweep(connection->database, &has_more, &ignored) || !has_more))
        connection->next_sweep_ms = clock_steady_ms() + connection->sweep_every_ms;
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
    connection->has_begun = true;
    bool ok = true, must_flush = false;
    for (struct list *link = first; ok && link != end; link = link->next) {
        const struct store_job *job = store_job_of(link);
        ok = !job->work || job->work(job->data, database, error);
        must_flush |= !reads && !job->may_flush_later;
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

static void note_health(struct connection *connection, double began_at)
{
    bool is_up = connection->database && connection->has_begun;
    if (is_up || connection->down_since == 0)
        connection->down_since = is_up ? 0 : began_at;
}

void connection_attempt(struct connection *connection, struct list *jobs)
{
    struct error error;
    double began_at = clock_steady_ms();
    connection->has_begun = false;
    bool ok = connect_for(connection, jobs, &error);
    if (ok) {
        sweep(connection);
        ok = transact(connection, jobs->next, jobs, &error);
    }
    note_health(connection, began_at);
    /* One job's fault must not fail those that only shared its commit. */
    bool try_each_alone = !ok && connection->down_since == 0 && jobs->next != jobs->previous;
    LIST_EACH(link, jobs) {
        if (try_each_alone && connection->database)
            ok = transact(connection, link, link->next, &error);
        set_outcome(connection, store_job_of(link), ok, &error);
    }
    if (connection->database && connection->database->is_in_memory) {
        connection_close(connection);
        connection->has_connected = false;
    }
}

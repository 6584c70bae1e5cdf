#include "store/session.h"

#include "base/clock.h"
#include "store/rows.h"
#include "store/schema.h"

/* Long enough for a database to restart. A server that never answered is more likely misnamed. */
#define PATIENCE_MS 15000
#define FIRST_PATIENCE_MS 2500
#define SWEEP_EVERY_MS 600000

void session_end(struct session *session)
{
    database_close(session->database);
    session->database = NULL;
}

bool session_may_retry(const struct session *session, const struct store_job *job)
{
    bool is_unproven = !session->has_connected && database_is_postgres(session->location);
    double patience_ms = is_unproven ? FIRST_PATIENCE_MS : PATIENCE_MS;
    return job->failed && job->error.kind == ERROR_BUSY &&
           clock_steady_ms() - job->submitted_ms < patience_ms;
}

static bool connect_for(struct session *session, struct list *jobs, struct error *error)
{
    if (session->database)
        return true;
    bool create = false;
    LIST_EACH(link, jobs)
        create |= store_job_of(link)->access == JOB_CREATES;
    session->database = database_open(session->location, session->holder, create, error);
    if (!session->database || !schema_prepare(session->database, error)) {
        session_end(session);
        return false;
    }
    session->has_connected = true;
    return true;
}

/* A failure here is left for the jobs to meet and report. */
static void sweep(struct session *session)
{
    if (session->database->is_stand_in || clock_steady_ms() < session->next_sweep_ms)
        return;
    struct error ignored;
    bool has_more = false;
    if (!rows_sweep(session->database, &has_more, &ignored) || !has_more)
        session->next_sweep_ms = clock_steady_ms() + SWEEP_EVERY_MS;
}

/* One transaction, for the jobs from `first` up to `end`. */
static bool transact(struct session *session, struct list *first, const struct list *end,
                     struct error *error)
{
    struct database *database = session->database;
    const struct database_driver *driver = database->driver;
    bool reads = store_job_of(first)->access == JOB_READS;
    if (!database_do(database, reads ? driver->begin_reading : driver->begin_writing, error)) {
        if (database_is_postgres(session->location))
            session_end(session);
        return false;
    }
    bool ok = true;
    for (struct list *link = first; ok && link != end; link = link->next)
        ok = store_job_of(link)->work(store_job_of(link), database, error);
    if (ok && database_do(database, "COMMIT", error))
        return true;
    struct error ignored;
    if (!database_do(database, "ROLLBACK", &ignored))
        session_end(session);
    return false;
}

static void set_outcome(const struct session *session, struct store_job *job, bool ok,
                        const struct error *error)
{
    job->failed = !ok;
    if (ok)
        return;
    job->error = *error;
    if (error->kind != ERROR_FAILED && error->kind != ERROR_BUSY)
        return;
    /* A URL may hold a password. */
    if (database_is_postgres(session->location))
        error_wrap(&job->error, "cannot use the PostgreSQL store");
    else
        error_wrap(&job->error, "cannot use the store %s", session->location);
}

void session_attempt(struct session *session, struct list *jobs)
{
    struct error error;
    bool ok = connect_for(session, jobs, &error);
    if (ok) {
        sweep(session);
        ok = transact(session, jobs->next, jobs, &error);
    }
    /* One job's fault must not fail those that only shared its commit. */
    bool part_them = !ok && error.kind != ERROR_BUSY && jobs->next != jobs->previous;
    LIST_EACH(link, jobs) {
        if (part_them)
            ok = connect_for(session, jobs, &error) && transact(session, link, link->next, &error);
        set_outcome(session, store_job_of(link), ok, &error);
    }
    if (session->database && session->database->is_stand_in)
        session_end(session);
}

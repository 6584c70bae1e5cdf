/*
 * Where runs are kept. All work on it is a job, done in a transaction on the store's own thread.
 * Neither the thread nor the database exists until the first job.
 */
#pragma once

#include <uv.h>

#include "base/list.h"
#include "store/database.h"

#define STORE_FILE_NAME "store.db" /* the default, under USER_STATE */
#define STORE_DEFAULT_RETENTION_DAYS 7

struct store;

struct store_options {
    const char *location;  /* a path or a postgres:// URL; NULL for the user's own file */
    double retention_days; /* 0 for the default */
};

struct store *store_open(uv_loop_t *loop, const struct store_options *options, struct error *error);
/* Jobs that were submitted still finish, and the loop then runs dry. NULL is ignored. */
void store_close(struct store *store);

/* From its first job on, an idle store is tried each second, which keeps store_outage current. */
void store_watch(struct store *store);
/* Why the database is out of reach, or NULL if it answered last time. */
const char *store_outage(const struct store *store);
/* How many jobs have failed through a fault of the database. */
uint64_t store_failure_count(const struct store *store);

enum job_access {
    JOB_READS,
    JOB_CHANGES, /* at most one run, which exists */
    JOB_HOLDS,   /* writes only a run of its own, so it may share a commit with others that do */
    JOB_CREATES, /* as JOB_HOLDS, and it makes a SQLite file that does not exist yet */
};

struct store_job {
    enum job_access access;
    /*
     * On the store's thread. Failure undoes its changes. It is run again after an ERROR_BUSY, even
     * if its commit did get through, so it must be safe to repeat. NULL only tries the connection.
     */
    bool (*work)(void *data, struct database *database, struct error *error);
    /* On the loop, exactly once. `error` is NULL if the work is committed. */
    void (*done)(void *data, const struct error *error);
    void *data;
    /*
     * `done` may come when the commit would survive the death of the process, but not yet a power
     * cut. That is only for work on which no effect depends. `work` may set this too.
     */
    bool may_flush_later;

    /* Private to the store. */
    struct list link;
    double submitted_ms;
    bool failed;
    struct error error;
};

/* Jobs are first tried in order. The job belongs to the store until `done`. */
MUST_USE bool store_submit(struct store *store, struct store_job *job, struct error *error);

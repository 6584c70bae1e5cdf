/* The thread's side of the store: it connects, reconnects and wraps jobs in transactions. */
#pragma once

#include "store/store.h"

struct connection {
    char *location;
    int64_t holder, retention_ms;
    struct database *database; /* NULL while there is no connection */
    bool has_connected;
    bool needs_flush;  /* a commit is not yet on the disk */
    bool has_begun;    /* the last attempt got as far as a transaction */
    double down_since; /* on the steady clock; 0 if the last attempt reached the database */
    double next_sweep_ms, sweep_every_ms;
};

static inline struct store_job *store_job_of(struct list *link)
{
    return CONTAINER_OF(link, struct store_job, link);
}

/* Tries each job of the list, in one commit if it can, and sets its `failed` and `error`. */
void connection_attempt(struct connection *connection, struct list *jobs);
/* False once the job has waited too long, or the database has been down for that long. */
bool connection_may_retry(const struct connection *connection, const struct store_job *job);
bool connection_flush(struct connection *connection, struct error *error);
void connection_close(struct connection *connection);

/* The thread's side of the store: it connects, reconnects and wraps jobs in transactions. */
#pragma once

#include "store/store.h"

struct session {
    char *location;
    int64_t holder;
    struct database *database; /* NULL while there is no connection */
    bool has_connected;
    double next_sweep_ms;
};

static inline struct store_job *store_job_of(struct list *link)
{
    return CONTAINER_OF(link, struct store_job, link);
}

/* Tries each job of the list, in one commit if it can, and sets its `failed` and `error`. */
void session_attempt(struct session *session, struct list *jobs);
/* Whether the job failed in a way that may pass, and has not yet waited too long. */
bool session_may_retry(const struct session *session, const struct store_job *job);
void session_end(struct session *session);

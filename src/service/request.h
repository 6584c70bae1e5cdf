/*
 * One request to the service. A front embeds it in its own record, and takes these steps:
 *
 *     service_request_init(request, client, method, handler);
 *     service_request_read(request, json);    // optional, as is setting fields directly
 *     service_request_submit(request);        // ends in exactly one last callback, now or later
 *     service_request_destroy(request);       // in that callback, or after it
 *
 * A failure before the submit is kept, and reported by it. So every error takes one path.
 */
#pragma once

#include "base/work_thread.h"
#include "providers/host.h"
#include "run/api.h"
#include "service/origin.h"
#include "service/service.h"

/* With what each gives to `on_reply`. A run and a resume end in `on_done` instead. */
enum service_method {
    SERVICE_RUN,
    SERVICE_RESUME,        /* under HTTP, for another front's run: its result so far */
    SERVICE_DESCRIBE,      /* TypeScript declarations */
    SERVICE_LIST_RUNS,     /* {runs, next?} */
    SERVICE_GET_RUN,       /* the run */
    SERVICE_CANCEL_RUN,    /* the run */
    SERVICE_RESERVE_CALLS, /* {granted} */
    SERVICE_LIST_GRANTS,   /* {grants} */
    SERVICE_REVOKE_GRANTS, /* {grants}: those that were revoked */
    SERVICE_LIST_SESSIONS, /* {sessions} */
    SERVICE_END_SESSION,   /* {sessions}: the one that was ended */
};

/* Who sends requests, and with what rights. It must outlive them. */
struct service_client {
    struct service *service;
    enum front front; /* decides which params are accepted */
    struct origin origin;
    struct run_request defaults; /* the caps, policy, tenant and providers of its runs */
    const char *name;            /* for audit lines */
    bool may_decide;             /* it may approve and reject calls, and revoke grants */
    /* What answers the functions that a request lists. If NULL, their calls leave a run pending. */
    const struct host_ops *host_ops;
    void *host_owner;
};

/* A client with all that the config allows. */
struct service_client service_client_for(struct service *service, enum front front);

/* Every callback's `owner` is the service_request. */
struct service_handler {
    struct run_observer observer; /* `on_refused` is required, and gets every failure */
    /* Optional: the request has its run. */
    void (*on_started)(void *owner);
    /* The callee may take the buffer's bytes. */
    void (*on_reply)(void *owner, struct buf *reply);
};

/* The params that do not go straight into the run_request. It owns all but the spans. */
struct service_params {
    struct buf code, client;
    char *id; /* of the run, the grant or the session that the method is about */
    char *tenant, *session, *retry_of, *idempotency_key, *status, *after;
    char *time_zone, *locale;
    size_t limit;
    struct result_omissions skip;
    struct span caps, approval, functions, events, calls;
    struct answers answers;
};

struct service_request {
    /* A front may change these until it submits the request. */
    struct service_params params;
    struct run_request settings;
    struct service_handler handler;
    struct host_set *functions; /* a reference; if NULL, `params.functions` lists them */
    struct api_timeouts catalog_timeouts;
    /* Borrowed params for the submit to validate and read, on a work thread if they are long. */
    struct span unread_json;

    /* A front may read these. */
    struct list link;                    /* in the service's `requests` */
    const struct service_client *client; /* NULL once the request is destroyed */
    enum service_method method;
    struct run *run;    /* from `on_started` until the last callback */
    bool is_unfinished; /* the reply is about a run that has not ended */

    /* The service's own. */
    struct tenant *tenant;
    struct admission_ticket ticket;
    struct run_observer observer;
    struct provider **providers;
    struct buf origin;
    struct buf json_copy; /* what it still borrows of its params, while it waits for its turn */
    struct work_item work_item;
    void (*work)(struct service_request *request);
    bool (*after_work)(struct service_request *request, struct error *error);
    struct api_wait *wait;
    struct description *description;
    size_t undecided_calls;
    bool is_waking, is_withdrawn, has_failed;
    struct error error;
};

void service_request_init(struct service_request *request, const struct service_client *client,
                          enum service_method method, const struct service_handler *handler);
/*
 * Reads the params from a valid JSON object, which must last until the submit returns.
 * Set `params.id` first, if the JSON does not have it.
 */
void service_request_read(struct service_request *request, struct span json);
/* Copies text into one of the request's params. An absent span changes nothing. */
void service_request_set(struct service_request *request, char **param, struct span text);
/* Makes the submit fail, unless an earlier step has failed already. */
void service_request_fail(struct service_request *request, const struct error *error);

void service_request_submit(struct service_request *request);
/* Ends a run as aborted, and makes a describe reply at once. A query finishes by itself. */
void service_request_abort(struct service_request *request);
/* For a client that has left: a run that has not begun never does, but its decisions are stored. */
void service_request_withdraw(struct service_request *request);
/* Safe to repeat, and on a zeroed request. */
void service_request_destroy(struct service_request *request);

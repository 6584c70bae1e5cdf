/*
 * The layer under every front. It owns the supervisor, knows the tenants, admits their runs fairly,
 * and accounts for each run. A front translates its protocol into the requests of request.h.
 */
#pragma once

#include "base/admission.h"
#include "service/audit.h"
#include "service/metrics.h"
#include "supervisor/supervisor.h"

struct service {
    uv_loop_t *loop;
    struct supervisor *supervisor;
    struct run_context context; /* the supervisor's, with the monitor that accounts for runs */
    struct admission admission;
    struct metrics metrics;
    struct audit *audit; /* NULL unless a front sets it. The service closes it */

    void *tenants;          /* a tsearch tree of struct tenant */
    struct list ended_runs; /* the recent runs of tenants that are not pinned, oldest first */
    size_t ended_run_count;
    struct work_thread *thread; /* for the long work of tenants that are not pinned; or NULL */

    struct list dormant_runs; /* oldest first */
    size_t dormant_count;

    struct list requests;
    bool is_awaited; /* service_await_idle is running the loop */
    bool is_closing; /* new requests are refused */
};

/* Starts the pool and the servers, and waits for neither. The config must outlive the service. */
struct service *service_open(uv_loop_t *loop, const struct config *config, struct error *error);

/* These three run the loop, so none may be called from one of its callbacks. NULL is ignored. */

/* Returns when every request has been destroyed. */
void service_await_idle(struct service *service);
/* Refuses new requests, aborts the open ones, and awaits their end. */
void service_abort_all(struct service *service);
/* Aborts what is left, and frees the service. The loop runs dry once the child processes end. */
void service_close(struct service *service);

/*
 * What the service holds in memory for one tenant. It exists while a request, a recent run or a
 * token refers to it, so tenants that come and go do not pile up.
 */
#pragma once

#include "base/budget.h"
#include "run/stored.h"
#include "service/service.h"

struct tenant {
    const char *name; /* NULL for runs without a tenant */
    struct service *service;
    size_t references;
    bool is_pinned;
    struct tenant_queue queue;
    struct budget budget;       /* its runs, request bodies and unsent replies */
    size_t body_bytes;          /* the part of that which is HTTP request bodies */
    struct work_thread *thread; /* if it is pinned: for its long work; or NULL */

    /* For recent.c. */
    struct list running, ended; /* of struct recent_run, oldest first */
    size_t ended_count;
    struct buf latencies; /* a ring of samples */
    size_t latency_count; /* of all the samples ever taken */
};

/* Finds or makes the tenant, with a reference for the caller. `name` may be NULL. */
struct tenant *tenant_acquire(struct service *service, const char *name, struct error *error);
/* The same for a token's tenant, which is pinned: it lasts from the server's start to its end. */
struct tenant *tenant_pin(struct service *service, const char *name, struct error *error);
/* NULL is ignored. */
void tenant_release(struct tenant *tenant);
/* For the service's end, when no request is left. */
void tenants_free(struct service *service);

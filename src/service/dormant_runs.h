/*
 * The runs that wait for a remote client's results, and keep their workers for a moment. Otherwise
 * each resume would replay all the calls before it.
 */
#pragma once

#include "run/dormant.h"
#include "service/request.h"

struct dormant_run {
    struct run *run;
    struct host_set *functions; /* a reference to those that the run was given */

    /* Private to dormant_runs.c. */
    struct list link;
    const struct service_client *client; /* only this one may wake it, since it has its policy */
    struct timer *timer;
};

/* Inside `on_done`: keeps the request's run for a moment, if that can be done. */
void dormant_runs_add(const struct service_request *request);
/* The run that the request names, or NULL. */
struct dormant_run *dormant_runs_find(const struct service_request *request);
/* Wakes that run with the request's answers, or else discards it as out of date, and gives NULL. */
struct run *dormant_runs_wake(struct service_request *request);
/* Discards the oldest, until no more than `most` are left. */
void dormant_runs_trim(struct service *service, size_t most);

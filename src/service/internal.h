/* What the files of the service share. */
#pragma once

#include "run/dormant.h"
#include "service/recent.h"
#include "service/request.h"

/* Longer JSON would hold up the other tenants, so it is read on a work thread. */
#define MAX_JSON_ON_LOOP (64 * KIB)

/* One step of a method. False if it has failed; otherwise a last callback will end the request. */
typedef bool request_step(struct service_request *request, struct error *error);

/* params.c */
void service_params_free(struct service_request *request);

/* request.c */
/* Takes the step, and ends the request if that or an earlier one has failed. */
void request_continue(struct service_request *request, request_step *step);
/* Calls `work` on the tenant's work thread, and then takes the step `after` on the loop. */
MUST_USE bool request_offload(struct service_request *request,
                              void (*work)(struct service_request *request), request_step *after,
                              struct error *error);
/* Makes a set of the functions that the params list, unless that is done. For any thread. */
void request_read_functions(struct service_request *request);
/* Adds the request's functions to its providers. */
MUST_USE bool request_offer_functions(struct service_request *request, struct error *error);
/* Ends the request with the reply, which it frees, or with an error if that buffer has failed. */
void request_reply(struct service_request *request, struct buf *reply);
/* If there is an error, ends the request with it and returns true. */
bool request_refuse_if(struct service_request *request, const struct error *error);

/* runs.c */
request_step runs_start, runs_resume;
void runs_abort(struct service_request *request);
extern const struct run_monitor service_run_monitor;

/* dormant_runs.c */
struct dormant_run {
    struct list link;
    struct run *run;
    const struct service_client *client; /* only this one may wake it, since it has its policy */
    struct host_set *functions;
    struct timer *timer;
};

/* Inside `on_done`: keeps the request's run for a moment, if that can be done. */
void dormant_runs_add(const struct service_request *request);
/* The run that the request names, or NULL. */
struct dormant_run *dormant_runs_find(const struct service_request *request);
/* Frees the record of a run that has been woken. */
void dormant_runs_remove(struct dormant_run *dormant);
/* Takes a struct dormant_run, and frees it with its run. */
void dormant_runs_discard(void *dormant);
/* Discards the oldest, until no more than `most` are left. */
void dormant_runs_trim(struct service *service, size_t most);

/* queries.c */
request_step query_list_runs, query_get_run, query_cancel_run, query_reserve_calls,
    query_list_grants, query_revoke_grants, query_list_sessions, query_end_session;

/* describe.c */
request_step describe_start;
void describe_stop_waiting(struct service_request *request);
void describe_free(struct service_request *request);

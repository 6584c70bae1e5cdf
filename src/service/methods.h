/* The methods of request.h, and the steps that they take with a request. */
#pragma once

#include "service/request.h"
#include "service/tenant.h"

/* Longer JSON would hold up the other tenants, so it is read on a work thread. */
#define MAX_JSON_ON_LOOP (64 * KIB)

/* One step of a method. False if it has failed; otherwise a last callback will end the request. */
typedef bool request_step(struct service_request *request, struct error *error);

/*
 * A remote client shares the server with other tenants, and hutch cannot call it. So its runs take
 * turns, its caps are bounded by the server's, and it answers its own functions by resuming the
 * run.
 */
static inline bool request_is_remote(const struct service_request *request)
{
    return request->client->front == FRONT_HTTP;
}

static inline const struct run_context *request_context(const struct service_request *request)
{
    return &request->client->service->context;
}

static inline struct stored_scope request_scope(const struct service_request *request)
{
    return (struct stored_scope){request->tenant->name};
}

/* Takes the step, and ends the request if that or an earlier one has failed. */
void request_continue(struct service_request *request, request_step *step);
/* Calls `work` on the tenant's work thread, and then takes the step `after` on the loop. */
MUST_USE bool request_offload(struct service_request *request,
                              void (*work)(struct service_request *request), request_step *after,
                              struct error *error);
/* Makes a set of the functions that the params list, unless that is done. For any thread. */
void request_read_functions(struct service_request *request);
/* Adds the request's functions to its providers. */
request_step request_offer_functions;
/* Ends the request with the reply, which it frees, or with an error if that buffer has failed. */
void request_reply(struct service_request *request, struct buf *reply);
/* If there is an error, ends the request with it and returns true. */
bool request_refuse_if(struct service_request *request, const struct error *error);

/* params.c */
void service_params_free(struct service_request *request);

/* runs.c */
request_step request_start_run, request_resume_run;
void request_abort_run(struct service_request *request);
extern const struct run_monitor service_run_monitor;

/* queries.c */
request_step query_list_runs, query_get_run, query_cancel_run, query_store_answers,
    query_reserve_calls, query_list_grants, query_revoke_grants, query_list_sessions,
    query_end_session;

/* describe.c */
request_step describe_start;
void describe_stop_waiting(struct service_request *request);
void describe_free(struct service_request *request);

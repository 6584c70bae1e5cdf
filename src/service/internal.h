/* What the files of the service share. */
#pragma once

#include "service/recent.h"
#include "service/request.h"

/* Carries out a method. False if it could not begin; otherwise a last callback ends the request. */
typedef bool service_method_start(struct service_request *request, struct error *error);

/* params.c */
void service_params_free(struct service_request *request);

/* request.c */
/* Adds the request's functions to its providers. */
MUST_USE bool request_offer_functions(struct service_request *request, struct error *error);
/* Ends the request with the reply, which it frees, or with an error if that buffer has failed. */
void request_reply(struct service_request *request, struct buf *reply);
/* If there is an error, ends the request with it and returns true. */
bool request_refuse_if(struct service_request *request, const struct error *error);

/* runs.c */
service_method_start runs_start, runs_resume;
void runs_abort(struct service_request *request);
extern const struct run_monitor service_run_monitor;

/* queries.c */
service_method_start query_describe, query_list_runs, query_get_run, query_cancel_run,
    query_reserve_calls, query_list_grants, query_revoke_grants;
void query_stop_waiting(struct service_request *request);

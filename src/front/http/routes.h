/* The handler of each route. One starts once the request is whole and has passed the guards. */
#pragma once

#include "front/http/visit.h"

/* routes.c: for http_server_options, with a service as the owner. */
void routes_take_request(void *owner, struct http_exchange *exchange,
                         const struct http_incoming *incoming);

/* guard.c. Each of these ends the visit if it returns false. */
MUST_USE bool guard_host_and_origin(struct visit *visit);
MUST_USE bool guard_token(struct visit *visit);
MUST_USE bool guard_approver(struct visit *visit);
/* Whether the body is one JSON object, with no key twice, or is empty. */
MUST_USE bool guard_json_body(struct visit *visit);

/* runs.c */
visit_step route_start_run, route_resume_run;

/* reserve.c */
visit_step route_reserve_calls;

/* records.c */
visit_step route_list_runs, route_read_run, route_cancel_run;

/* grants.c */
visit_step route_list_grants, route_revoke_grant;

/* about.c */
visit_step route_types, route_status, route_health, route_readiness, route_metrics;

/* mcp.c */
visit_step route_mcp;
void mcp_end_subscriptions(struct caller *caller);

/* pages.c */
visit_step route_page;
bool page_exists(struct span path);

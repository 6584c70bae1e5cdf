/* The routes of `hutch serve`, and the guards before them. routes.c has the table of paths. */
#pragma once

#include "front/http/request.h"

/* routes.c: for http_server_options, with an api_server as the owner. */
void routes_take_request(void *owner, struct http_exchange *exchange,
                         const struct http_incoming *incoming);

/* guard.c. Each of these ends the request if it returns false. */
MUST_USE bool guard_host_and_origin(struct http_request *request);
MUST_USE bool guard_token(struct http_request *request);

/* api.c: `request->method` says which of the service's methods is wanted. */
http_route route_service;

/* status.c */
http_route route_status, route_health, route_readiness, route_metrics;

/* catalog.c */
http_route route_servers, route_tools;

/* sign_ins.c */
http_route route_sign_in;
/* Adds the state of the provider's sign-in to an open object, if the provider uses OAuth. */
void sign_ins_emit_fields(struct buf *out, const struct api_server *server,
                          const struct provider *provider);
/* Cancels those that are under way. */
void sign_ins_close(struct api_server *server);

/* mcp.c */
http_route route_mcp;
void mcp_end_subscriptions(struct api_client *client);

/* pages.c */
http_route route_page;
bool page_exists(struct span path);

/* What the files of `hutch serve` share. docs/http.md describes the API. */
#pragma once

#include "front/cli/main_loop.h"
#include "front/http/settings.h"
#include "http/server.h"
#include "service/recent.h"

#define APPROVER_TOKEN_SIZE 33

/* Whoever sends one token. */
struct api_client {
    struct service_client client;
    const struct token_rights *rights;
    struct tenant *tenant;
    struct gateway *gateway;   /* NULL until its first request to /mcp */
    struct list mcp_exchanges; /* that are open */
};

struct api_server {
    struct main_loop main;
    struct http_settings settings;
    struct http_server *http;
    struct buf too_large_json;
    char approver_token[APPROVER_TOKEN_SIZE]; /* on a server without tokens */

    struct api_client *clients;   /* one for each token */
    struct api_client *anonymous; /* for a request without a token; NULL if it needs one */

    struct server_sign_in *sign_ins; /* a list that sign_ins.c owns */

    struct lease *trial;  /* until the first worker has proved that one can be made */
    size_t open_requests; /* HTTP requests and MCP exchanges, which a drain waits for */
    bool is_ready, is_draining;
    int exit_status;
};

struct http_request;

/* Serves a request that is whole and has passed the guards. */
typedef void http_route(struct http_request *request);

/* serve.c */
void api_server_end_request(struct api_server *server);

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

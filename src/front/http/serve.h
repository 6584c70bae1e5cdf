/* The server of `hutch serve`, and its clients. docs/http.md describes the API. */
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
    struct gateway *gateway; /* NULL until its first request to /mcp */
    struct list mcp_posts;   /* the open ones; mcp.c owns them */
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
    size_t open_requests; /* HTTP requests and MCP POSTs, which a drain waits for */
    bool is_ready, is_draining;
    int exit_status;
};

/* An HTTP request or an MCP POST has ended. A drain waits for the last one. */
void api_server_end_request(struct api_server *server);

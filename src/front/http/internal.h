/* What the files of the HTTP front share. */
#pragma once

#include "front/http/admission.h"
#include "front/http/audit.h"
#include "front/http/metrics.h"
#include "front/http/recent.h"
#include "front/http/service.h"
#include "http/server.h"

#define APPROVER_TOKEN_SIZE 33
/* The members that the `origin` of each of this front's runs starts with. */
#define HTTP_ORIGIN_START "{\"front\":\"http\""

struct tenant {
    struct party party;
    struct recent recent;
    size_t body_bytes; /* of its requests that are under way */
};

/* A grant at work. */
struct caller {
    struct service *service;
    const struct grant *grant;
    struct tenant *tenant;
    struct run_context context; /* its runs report to a monitor that knows whose they are */
    struct run_request request; /* its caps, policy, tenant and providers */
    struct gateway *gateway;    /* NULL until its first request to /mcp */
    struct list posts;          /* to /mcp, and still open */
};

struct service {
    struct service_options options;
    struct supervisor *supervisor;
    struct http_settings settings;
    struct http_server *server;
    struct buf too_large; /* the server's own 413 */
    char approver_token[APPROVER_TOKEN_SIZE];

    struct caller *callers;   /* one for each grant */
    struct caller *anonymous; /* for a request without a token; NULL if it needs one */
    struct tenant *tenants;
    size_t tenant_count;

    struct admission admission;
    struct audit *audit;
    struct metrics metrics;

    struct lease *trial;        /* until the first worker has proved that one can be made */
    struct pool_stats at_start; /* so that the trial is not counted */
    struct timer *drain_timer;
    size_t work; /* requests and runs that a drain waits for */
    size_t open_gateways;
    bool is_ready, is_draining, is_closing;
};

struct pool_stats service_pool_stats(const struct service *service);
void service_end_work(struct service *service);

/* callers.c */
MUST_USE bool callers_open(struct service *service, struct error *error);
void callers_close(struct service *service);
/* NULL unless the token is one of the server's. Its time tells nothing of any of them. */
struct caller *callers_find(const struct service *service, struct span token);

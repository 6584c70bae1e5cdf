/* The HTTP API, the gateway on /mcp, and the pages: all that `hutch serve` does. See docs/http.md.
 */
#pragma once

#include "supervisor/supervisor.h"

struct service;

struct service_options {
    const char *host; /* must outlive the service */
    int port;
    /* From the loop, once: a worker has been made, or none can be. `error` is NULL if all is well.
     */
    void (*on_ready)(void *owner, const struct error *error);
    /* After service_drain: the last request has its answer, and the service is gone. */
    void (*on_closed)(void *owner);
    void *owner;
};

/* The supervisor must outlive it. */
struct service *service_open(struct supervisor *supervisor, const struct service_options *options,
                             struct error *error);
const char *service_url(const struct service *service);
/* On a server without tokens, the one that was drawn for whoever started it. Otherwise NULL. */
const char *service_approver_token(const struct service *service);
/* Refuses new work, and finishes all that was accepted. Safe to repeat, until `on_closed`. */
void service_drain(struct service *service);

/*
 * The code-mode gateway: the tools `search`, `execute` and `resume`, as an MCP service on any
 * transport. One gateway serves one set of rights, and any number of mcp_servers at a time.
 */
#pragma once

#include "mcp/server.h"
#include "run/run.h"

/* Less than the minute after which the official clients give up on a request. */
#define GATEWAY_PATIENCE_MS 50000

struct gateway;

struct gateway_options {
    const struct run_context *context;
    /* The caps, policy, tenant, providers and origin of every run. They must outlive the gateway.
     */
    struct run_request request;
    /* How long a call waits for its run, before it leaves the outcome to `resume`. */
    double patience_ms;
    /* Whether the person at the client may approve calls, when the client can ask them. */
    bool may_elicit;
    /* Whether the gateway lasts as long as one client's connection, and serves no other. */
    bool is_one_connection;
    /* What a person runs to decide otherwise, without the run's id. NULL for the Runs page. */
    const char *approve_command;
    /* Signs what a client is to hand back. Replicas need the same one. If absent, a random one. */
    struct span secret;

    /* Optional: `tools/list` would now give another answer. */
    void (*on_tools_changed)(void *owner);
    void *owner;
};

/* For mcp_server_options, with a gateway as the owner. */
extern const struct mcp_service gateway_service;

struct gateway *gateway_open(const struct gateway_options *options, struct error *error);
/*
 * Free its mcp_servers first. It aborts the runs that are left, and once they have ended calls
 * `on_closed` from the loop, with the options' owner. The gateway is gone by then.
 */
void gateway_close(struct gateway *gateway, void (*on_closed)(void *owner));

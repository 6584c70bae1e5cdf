/*
 * The code-mode gateway: the tools `search`, `execute` and `resume`, as an MCP service on any
 * transport. One gateway serves one set of rights, and any number of mcp_servers at a time.
 */
#pragma once

#include "mcp/relay.h"
#include "service/request.h"
#include "supervisor/reload.h"

/* Less than the minute after which the official clients give up on a request. */
#define GATEWAY_PATIENCE_MS 50000

struct gateway;

struct gateway_options {
    /* With `may_decide`, the person at the MCP client is asked to approve calls. */
    struct service_client client;
    /* How long a call waits for its run, before it leaves the outcome to `resume`. */
    double patience_ms;
    /* Whether the gateway lasts as long as one client's connection, and serves no other. */
    bool is_one_connection;
    /* The command that approves a call, without the run's id. NULL for the Runs page. */
    const char *approve_command;
    /* Signs what a client is to hand back. Replicas need the same one. If absent, a random one. */
    struct span secret;
    /* Optional, for a gateway that is its service's only client: it follows the config file. */
    struct reload *reload;

    /* Optional, with one connection: lets servers ask its client. It must outlive the service. */
    struct mcp_relay *relay;

    /* Optional: the list of tools, or of prompts, has changed. */
    void (*on_list_changed)(void *owner, enum mcp_list list);
    void *owner;
};

/* For mcp_server_options, with a gateway as the owner. */
extern const struct mcp_service gateway_service;

struct gateway *gateway_open(const struct gateway_options *options, struct error *error);
/* Free its mcp_servers first. It aborts its runs, and awaits their end. NULL is ignored. */
void gateway_close(struct gateway *gateway);

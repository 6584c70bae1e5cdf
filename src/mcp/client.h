/*
 * The client half of MCP: one connection to one server, in whichever era that speaks. Callbacks
 * come only from the loop, and may make any of these calls.
 */
#pragma once

#include "base/redactor.h"
#include "jsonrpc/jsonrpc.h"
#include "mcp/transport.h"

struct mcp_client;
/* A request that has been sent. It ends before `on_result` or `on_failure` is called. */
struct mcp_pending;

enum mcp_era_choice {
    MCP_DETECT_ERA,
    MCP_LEGACY_ONLY,
    MCP_MODERN_ONLY,
};

struct mcp_client_observer {
    /* Requests may be sent from now on. */
    void (*on_ready)(void *owner);
    /* The session has expired, so send nothing until the next `on_ready`. */
    void (*on_renewing)(void *owner);
    void (*on_tools_changed)(void *owner);
    /* The connection is dead, and its requests will not end: call mcp_client_close now. */
    void (*on_closed)(void *owner, const struct mcp_failure *failure);
    /* Appends the members of the capabilities object for a server of that era. */
    void (*declare)(void *owner, bool is_modern, struct buf *out);
    /* True if the owner will answer the server's request, later, with mcp_client_reply. */
    bool (*on_request)(void *owner, const struct jsonrpc_message *request);
    /* A notification that the client does not handle itself. */
    void (*on_notification)(void *owner, const struct jsonrpc_message *notice);
};

struct mcp_query {
    const char *method;
    struct span members; /* of its params, as JSON on one line without braces; may be empty */
    double timeout_ms;   /* 0 for none */
    /* For the Mcp-Name and Mcp-Param-* headers, where the server needs them. */
    const char *name;              /* the tool, prompt, resource or task; or NULL */
    struct span schema, arguments; /* of a tool's call; else absent */
};

/* Each callback is optional. */
struct mcp_reply_handler {
    /* `result` is a valid JSON object. */
    void (*on_result)(void *owner, struct span result);
    void (*on_failure)(void *owner, const struct mcp_failure *failure);
    /* Gets a notification's params. The server is asked for progress only if this is set. */
    void (*on_progress)(void *owner, struct span params);
};

/*
 * Takes the transport, even on failure, and begins to connect. `credentials` is borrowed, and may
 * gain secrets meanwhile. They are redacted from every result, failure and progress report.
 */
struct mcp_client *mcp_client_open(uv_loop_t *loop, struct mcp_transport *transport,
                                   enum mcp_era_choice era, const struct redactor *credentials,
                                   const struct mcp_client_observer *observer, void *owner,
                                   struct error *error);
/* Closes the connection, and drops its open requests. No callback follows. */
void mcp_client_close(struct mcp_client *client);

/* Delays the handshake, or lets it begin. False, with no effect, if it has begun already. */
bool mcp_client_hold(struct mcp_client *client, bool is_held);

/* These four are for a client that has been ready. */
bool mcp_client_is_modern(const struct mcp_client *client);
/* Whether requests must carry Mcp-Name and Mcp-Param-* headers. */
bool mcp_client_needs_headers(const struct mcp_client *client);
/* Whether the server declared a capability such as "tools". Some have tools without saying so. */
bool mcp_client_offers(const struct mcp_client *client, const char *capability);
/* Appends what the server wants a model to know, if anything. */
void mcp_client_append_instructions(const struct mcp_client *client, struct buf *out);

/* Raises the limit on one message from the server, which starts at 32 MiB. */
void mcp_client_allow_size(struct mcp_client *client, size_t bytes);

/* NULL means that nothing was sent. */
struct mcp_pending *mcp_client_ask(struct mcp_client *client, const struct mcp_query *query,
                                   const struct mcp_reply_handler *handler, void *owner,
                                   struct error *error);
/* Cancels the request at the server, and ignores a reply that still comes. Takes NULL too. */
void mcp_pending_cancel(struct mcp_pending *pending);

/* Answers the server's request with `result`, or with `error` if that is absent. All are JSON. */
void mcp_client_reply(struct mcp_client *client, struct span id, struct span result,
                      struct span error);
/* `members` are as for jsonrpc_write_notification, or NULL for none. */
void mcp_client_notify(struct mcp_client *client, const char *method, const struct buf *members);

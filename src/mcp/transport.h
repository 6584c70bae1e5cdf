/*
 * How the client half reaches a server: a child process on stdio, or a URL. Events come only from
 * the loop, and the transport may be closed inside them.
 */
#pragma once

#include <stdint.h>
#include <uv.h>

#include "base/process.h"
#include "base/texts.h"
#include "mcp/protocol.h"

struct oauth;

enum mcp_fault {
    MCP_REFUSED,     /* the server answered with a JSON-RPC error */
    MCP_BAD_STATUS,  /* or with an HTTP error that is a 5xx, or has no JSON-RPC error */
    MCP_MALFORMED,   /* or with something that is not MCP */
    MCP_TOO_LONG,    /* or with more than `max_message` bytes */
    MCP_SILENT,      /* no answer came in time */
    MCP_LOST,        /* no answer can come any more, though the request may have arrived */
    MCP_UNREACHABLE, /* the request was not sent */
    MCP_DENIED,      /* the server wants other credentials */
    MCP_RESEND,      /* it was turned away unread, and may succeed if it is sent again */
};

/* Lasts for the callback. Both texts may hold the config's secrets. */
struct mcp_failure {
    enum mcp_fault fault;
    const char *summary;   /* "it exited with status 1" */
    struct span detail;    /* the server's own words: the end of its stderr, or a response's body */
    struct span error;     /* for MCP_REFUSED, the error as JSON */
    int status;            /* HTTP's, or 0 */
    double retry_after_ms; /* how long the server wants to be left alone, if it said so */
};

/* Whether the failure may mean that the server has lost our session, though it does not say so. */
static inline bool mcp_may_have_lost_session(const struct mcp_failure *failure)
{
    return failure->status >= 400 && failure->status <= 500 && failure->status != 429;
}

struct mcp_outgoing {
    struct span text;
    int64_t id;                  /* 0 unless it is a request */
    const char *method;          /* NULL for a reply */
    enum mcp_revision revision;  /* unknown during the handshake */
    const struct texts *headers; /* more for HTTP; or NULL */
};

struct mcp_transport_events {
    /* Whatever the server sent as one message: it is not yet validated. */
    void (*on_message)(void *owner, struct span text);
    /* That request will get no reply. */
    void (*on_failure)(void *owner, int64_t id, const struct mcp_failure *failure);
    void (*on_closed)(void *owner, const struct mcp_failure *failure);

    /* Over HTTP only. */
    void (*on_initialized)(void *owner); /* `notifications/initialized` has been delivered */
    void (*on_endpoint)(void *owner);    /* `try_sse` has worked */
    void (*on_expired)(void *owner);     /* the server has forgotten the session */
};

struct mcp_transport {
    const struct mcp_transport_ops *ops;
    bool remote;
    bool prefers_sse; /* the config says that the server speaks HTTP+SSE */
    size_t max_message;
    const struct mcp_transport_events *events; /* set by the client; NULL once closed */
    void *owner;
};

struct mcp_transport_ops {
    /* False means that nothing was sent. */
    bool (*send)(struct mcp_transport *transport, const struct mcp_outgoing *message,
                 struct error *error);
    /* Ends the connection in the background, within seconds; sooner unless it `was_ready`. */
    void (*close)(struct mcp_transport *transport, bool was_ready);

    /* Over HTTP only. The request has its reply, or else is not wanted any more. */
    void (*forget)(struct mcp_transport *transport, int64_t id, bool answered);
    /*
     * Over HTTP only. Tries the HTTP+SSE transport of 2024-11-05, which ends in `on_endpoint` or
     * `on_closed`. After that `on_closed`, Streamable HTTP may still be tried.
     */
    bool (*try_sse)(struct mcp_transport *transport, struct error *error);
};

/* Starts the program. The options' descriptors are ignored. */
struct mcp_transport *mcp_stdio_open(uv_loop_t *loop, const struct process_options *options,
                                     struct error *error);

struct mcp_http_options {
    const char *url;
    const char *const *headers; /* ends with NULL */
    struct oauth *oauth;        /* or NULL. It must last until the transport is closed */
    bool prefers_sse;
};

/* Sends nothing yet. The URL and the headers are copied. */
struct mcp_transport *mcp_http_open(uv_loop_t *loop, const struct mcp_http_options *options,
                                    struct error *error);

/* The wait before the next try, after that many failures in a row: from 0.1 to 30 seconds. */
static inline double mcp_back_off_ms(unsigned failures)
{
    return failures == 0 ? 0 : failures > 5 ? 30000 : 25 << (2 * failures);
}

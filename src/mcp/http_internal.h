/* Streamable HTTP and HTTP+SSE, shared by http.c and http_response.c. */
#pragma once

#include "base/list.h"
#include "base/texts.h"
#include "http/client.h"
#include "mcp/sse.h"
#include "mcp/transport.h"
#include "oauth/oauth.h"

struct remote {
    struct mcp_transport transport;
    uv_loop_t *loop;
    struct http_client *http;
    struct timer *timer;
    struct list exchanges;
    char *url;
    struct texts headers;       /* the config's */
    struct oauth *oauth;        /* NULL if there is none, and once closed */
    double quiet_until;         /* by Retry-After, on the steady clock */
    char *session;              /* NULL if the server gave none */
    enum mcp_revision revision; /* of that session */
    unsigned generation; /* counts sessions, so that the expiry of an earlier one is ignored */
    bool uses_sse;       /* HTTP+SSE: every reply comes on the one stream */
    bool has_endpoint;   /* that stream has named the URL for messages */
};

enum exchange_purpose {
    FOR_REQUEST,      /* a POST of a request, which expects a reply */
    FOR_NOTIFICATION, /* a POST or DELETE that expects no reply */
    FOR_STREAM,       /* the GET for the server's own messages */
};

/* One message's HTTP request, and those that resume its stream. Only its timer frees it. */
struct remote_exchange {
    struct list link;
    struct remote *remote;
    enum exchange_purpose purpose;
    int64_t id;
    enum mcp_revision revision;
    unsigned generation;
    bool opens_session, completes_handshake;

    /* What to send, kept until the server has accepted it. */
    const char *method;
    struct buf message;   /* empty for a request with no body */
    struct texts headers; /* those that belong to the message */
    struct oauth_waiter waiter;
    unsigned postponements;

    struct http_transfer *transfer; /* NULL between two requests */
    struct timer *timer;
    int status;
    bool is_stream, moved;
    bool is_postponed; /* the timer sends the next request, and is not a deadline */
    struct buf head;   /* the headers of a response that is not a success */
    const char *network;
    double retry_after_ms;
    struct buf body;
    struct sse_reader events;
    unsigned empty_polls; /* requests in a row that have brought no event */
    bool resumed, retired;
};

extern const struct http_handler remote_exchange_handler;

/* Ends the exchange's HTTP request, and has the exchange freed from the loop. */
void remote_exchange_retire(struct remote_exchange *exchange);
/* Sends the exchange's request again, after that long. */
void remote_exchange_postpone(struct remote_exchange *exchange, double delay_ms);
/* Opens the stream for a legacy server's own messages. */
void remote_listen(struct remote *remote, enum mcp_revision revision);
/* Retires the exchange, and tells the client if it waits for that exchange. */
void remote_exchange_fail(struct remote_exchange *exchange, const struct mcp_failure *failure);

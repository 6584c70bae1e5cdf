/* Streamable HTTP, shared by http.c, which makes the requests, and http_response.c. */
#pragma once

#include "base/list.h"
#include "base/texts.h"
#include "http/client.h"
#include "mcp/sse.h"
#include "mcp/transport.h"

struct remote {
    struct mcp_transport transport;
    uv_loop_t *loop;
    struct http_client *http;
    struct timer *timer;
    struct list exchanges;
    char *url;
    struct texts headers;       /* the config's */
    char *session;              /* NULL if the server gave none */
    enum mcp_revision revision; /* of that session */
    unsigned generation; /* counts sessions, so that the expiry of an earlier one is ignored */
    bool two_endpoints;  /* HTTP+SSE: every reply comes on the one stream */
};

enum purpose {
    FOR_REQUEST,      /* a POST of a request, which expects a reply */
    FOR_NOTIFICATION, /* a POST or DELETE that expects no reply */
    FOR_STREAM,       /* the GET for the server's own messages */
};

/* One message's HTTP request, and those that resume its stream. Only its timer frees it. */
struct exchange {
    struct list link;
    struct remote *remote;
    enum purpose purpose;
    int64_t id;
    enum mcp_revision revision;
    unsigned generation;
    bool opens_session, completes_handshake;

    struct http_transfer *transfer; /* NULL between two requests */
    struct timer *timer;
    int status;
    bool is_stream, moved;
    struct buf body;
    struct sse_reader events;
    bool resumed;
    unsigned empty_polls; /* requests in a row that have brought no event */
    bool retired;
};

extern const struct http_handler mcp_exchange_handler;

/* Ends the exchange's HTTP request, and has the exchange freed from the loop. */
void mcp_exchange_retire(struct exchange *exchange);
/* Opens the stream for a legacy server's own messages. */
void mcp_remote_listen(struct remote *remote, enum mcp_revision revision);
/* Reports that a stream has broken, or that a message has taken too long to deliver. */
void mcp_exchange_fail(struct exchange *exchange, const struct mcp_failure *failure);

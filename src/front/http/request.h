/*
 * One HTTP request, from its head to its response. Its route ends it exactly once, with a reply or
 * with the end of its stream. If the client has left by then, that only frees it.
 */
#pragma once

#include "front/http/serve.h"

#define TEXT_TYPE "text/plain; charset=utf-8"

struct http_request;

/* Serves a request that is whole and has passed the guards. */
typedef void http_route(struct http_request *request);

struct http_request {
    struct api_server *server;
    struct api_client *client;            /* NULL on a route that needs no token */
    const struct http_incoming *incoming; /* NULL once the client has left */
    struct span path_id;                  /* the path's {id}, until the client leaves */
    enum service_method method;
    struct buf body;
    struct buf headers; /* of the response */

    /* The route's. */
    struct service_request service;
    struct mcp_post *mcp;
    void (*on_gone)(struct http_request *request); /* optional: the client has left */

    struct http_exchange *exchange;
    http_route *route;       /* while the body arrives */
    struct timer *heartbeat; /* of a stream that has begun */
};

/* NULL if memory ran out, and the exchange has been ended. */
struct http_request *http_request_new(struct api_server *server, struct http_exchange *exchange,
                                      const struct http_incoming *incoming);
/* Calls `route` once the body is whole, or else ends the request. */
void http_request_await_body(struct http_request *request, http_route *route);

/* For a route that needs the body for longer than the request may last. */
struct buf http_request_take_body(struct http_request *request);
/* Absent if there is none, or if the client has left. */
struct span http_request_header(const struct http_request *request, const char *name);
bool http_request_accepts_events(const struct http_request *request);

/* `type` is NULL for a response without a body. */
void http_request_reply(struct http_request *request, int status, const char *type,
                        struct span body);
#define BODY_PARTS(...) ((struct buf *const[]){__VA_ARGS__, NULL})

/* The same for a body in parts, which it takes. A part that has failed makes it a 500. */
void http_request_reply_with(struct http_request *request, int status, const char *type,
                             struct buf *const *parts);
/* The same for JSON. On a stream this is the last event, `result`. */
void http_request_reply_json(struct http_request *request, int status, struct buf *const *parts);
/* As problem+json; on a stream, as the last event, `error`. */
void http_request_refuse(struct http_request *request, int status, const char *format, ...)
    PRINTF_LIKE(3, 4);
void http_request_fail(struct http_request *request, const struct error *error);
void http_request_refuse_over_budget(struct http_request *request);
void problem_emit(struct buf *out, int status, const char *detail);

/* Server-sent events. Sending one begins the stream, if need be. `json` is on one line. */
void http_request_begin_events(struct http_request *request);
void http_request_send_event(struct http_request *request, const char *name, struct span json);
bool http_request_is_streaming(const struct http_request *request);
void http_request_end_events(struct http_request *request);

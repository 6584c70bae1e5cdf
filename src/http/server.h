/*
 * An HTTP/1.1 server on the loop, by libmicrohttpd. Callbacks come only from the loop, never from
 * inside one of these calls, and may make any of them.
 */
#pragma once

#include <uv.h>

#include "base/budget.h"
#include "base/buf.h"
#include "base/error.h"
#include "base/span.h"
#include "http/headers.h"
#include "http/url.h"

struct http_server;
/*
 * One request and its response. The owner holds it from `on_request` until it calls respond, end
 * or abort, or gets `on_gone`. After that it must not be used, and no callback follows.
 */
struct http_exchange;

/* Lasts as long as the exchange. */
struct http_incoming {
    const char *method;
    const char *target;  /* as it was sent: "/a%20b?c=d" */
    struct span path;    /* the target up to its "?", not decoded */
    struct span query;   /* what follows the "?"; absent if there is none */
    struct span headers; /* for http_next_header and http_find_header */
    bool has_body;
    int64_t body_size; /* -1 if it was not declared */
    bool is_surplus;   /* it came on a spare connection */
};

struct http_server_options {
    const char *host; /* an address or a name */
    int port;         /* 0 for any that is free */
    /* Optional: an address beyond loopback is refused before it is bound, for this reason. */
    const char *why_only_loopback;
    /* A larger body is answered with 413. 0 means 1 MiB. */
    size_t max_body_bytes;
    /* Further clients wait to be accepted. 0 means 512. */
    unsigned max_connections;
    /* This many more are accepted briefly, for one request, so as to be told why not. */
    unsigned spare_connections;
    /* How long a client may stay silent, or take over a request's head. 0 means 30 seconds. */
    unsigned timeout_seconds;
    /* The head has arrived. Answer now, or call http_exchange_attach and answer later. */
    void (*on_request)(void *owner, struct http_exchange *exchange,
                       const struct http_incoming *request);
    /* Optional: the problem+json body of the server's own 413. */
    const char *too_large_json;
};

struct http_exchange_handler {
    /* Optional: takes the body piece by piece. Without it the body is gathered. */
    void (*on_body)(void *owner, struct span bytes);
    /* Optional: the request is complete. `body` is what was gathered, and lasts as the exchange. */
    void (*on_end)(void *owner, struct span body);
    /* Optional: all that http_exchange_write was given has gone. */
    void (*on_drained)(void *owner);
    /* The client has left, was too slow or sent too much, or the server is being freed. */
    void (*on_gone)(void *owner);
};

/* An address that is taken is an ERROR_CONFLICT. The options' strings must outlive the server. */
struct http_server *http_server_open(uv_loop_t *loop, const struct http_server_options *options,
                                     void *owner, struct error *error);
/* Closes every connection, with `on_gone` for those still held. Not from the server's callbacks. */
void http_server_free(struct http_server *server);
/* "http://127.0.0.1:8787", by the address that was bound. */
const char *http_server_url(const struct http_server *server);
bool http_server_is_loopback(const struct http_server *server);
/* Stops accepting. `on_done` comes once no request is under way, and may free the server. */
void http_server_drain(struct http_server *server, void (*on_done)(void *owner));

/* Whether the client is a process of our own user, on this machine. */
bool http_exchange_is_from_own_user(const struct http_exchange *exchange);
/* May be repeated, to hand the exchange on. */
void http_exchange_attach(struct http_exchange *exchange,
                          const struct http_exchange_handler *handler, void *owner);
/* Stops or resumes `on_body` and `on_end`. The client is held back meanwhile. */
void http_exchange_pause(struct http_exchange *exchange, bool paused);

/*
 * `headers` are "Name: value" lines, each ended by "\n"; those about framing are ignored. All is
 * copied. A response given in `on_request` goes without the body being read. One given while the
 * body arrives waits for its end.
 */
void http_exchange_respond(struct http_exchange *exchange, int status, struct span headers,
                           struct span body);

/* A streamed response: begin, any number of writes, then end. The owner must bound the backlog. */
void http_exchange_begin(struct http_exchange *exchange, int status, struct span headers);
void http_exchange_write(struct http_exchange *exchange, struct span bytes);
/* As a write, but it takes the buffer and copies nothing. Before a respond, it starts the body. */
void http_exchange_write_taken(struct http_exchange *exchange, struct buf *bytes);
/* Charges the response to `budget` until it is sent. Call it before any write. */
void http_exchange_set_budget(struct http_exchange *exchange, struct budget *budget);
size_t http_exchange_backlog(const struct http_exchange *exchange);
void http_exchange_end(struct http_exchange *exchange);
/* Breaks the connection, so that the client knows that the response is not whole. */
void http_exchange_abort(struct http_exchange *exchange);

/*
 * Whether a Host header is an IP address, `localhost`, a name below it, or one of `names`, which is
 * NULL or ends with NULL. A web page can point any other name at this machine, and so read what a
 * server on loopback answers.
 */
bool http_host_is_allowed(struct span host, char *const *names);

/*
 * HTTP and HTTPS requests on the loop, by libcurl. Redirects are never followed. Apart from
 * `allow_address`, callbacks come only from the loop, and may make any of these calls.
 */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "base/span.h"
#include "http/address.h"
#include "http/headers.h"
#include "http/url.h"

/* A pool of connections. */
struct http_client;
/* One request and its response. */
struct http_transfer;

/* All of it is copied. */
struct http_client_request {
    const char *method;
    const char *url;
    const char *const *headers; /* "Name: value", ending with NULL; or NULL */
    struct span body;           /* absent for none */
    bool streams_body;          /* the body follows instead, by http_transfer_write */
    bool keeps_proxy;           /* `allow_address` judges only what does not go by the proxy */
    bool decompress;            /* offer gzip and the like, and undo it */
    /* Fail, and do not send it again, if a connection that was reused dies without an answer. */
    bool at_most_once;
};

struct http_response {
    int status;
    struct span reason;  /* "Not Found"; empty in HTTP/2 */
    struct span headers; /* for http_next_header and http_find_header */
    /* The server's address, by address_restriction. NULL if it is public, or behind a proxy. */
    const char *network;
    double retry_after_ms; /* what Retry-After asks for; 0 for now, and negative without one */
};

struct http_failure {
    const char *message; /* may name the host, but no other part of the URL */
    bool sent;           /* the server may have received the request */
    bool forbidden;      /* `allow_address` stopped it */
};

/* What the callbacks are given lasts until they return. */
struct http_handler {
    /*
     * Optional. Asked before each attempt to connect, and again before a connection, new or reused,
     * carries the request. It must not call back into this module. With it, the environment's proxy
     * is ignored unless `keeps_proxy` is set, as it always is for loopback.
     */
    bool (*allow_address)(void *owner, struct address address);
    void (*on_head)(void *owner, const struct http_response *response);
    void (*on_body)(void *owner, struct span bytes);
    /* Once, and last. `failure` is NULL if the whole response arrived, whatever its status. */
    void (*on_end)(void *owner, const struct http_failure *failure);
    /* Optional: all that http_transfer_write was given has gone. */
    void (*on_drained)(void *owner);
};

/* libcurl is not initialised until the first request. NULL if memory ran out. */
struct http_client *http_client_new(uv_loop_t *loop);
/* Makes the client keep the cookies that servers set, and send them back. */
void http_client_keep_cookies(struct http_client *client);
/* Free its transfers first. */
void http_client_free(struct http_client *client);

/* A malformed method, URL or header is an ERROR_INVALID. */
struct http_transfer *http_transfer_start(struct http_client *client,
                                          const struct http_client_request *request,
                                          const struct http_handler *handler, void *owner,
                                          struct error *error);
/* Needed after `on_end` too. Before it, this cancels the request. No callback follows. */
void http_transfer_free(struct http_transfer *transfer);

/* Stops or resumes `on_body` and `on_end`. The server is held back meanwhile. */
void http_transfer_pause(struct http_transfer *transfer, bool paused);

/* For `streams_body`. The owner must bound what it writes before the next `on_drained`. */
void http_transfer_write(struct http_transfer *transfer, struct span bytes);
void http_transfer_end_body(struct http_transfer *transfer);

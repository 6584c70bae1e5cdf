/*
 * One request to an API or for its document, through OAuth and redirects, to a whole response.
 * After a redirect to another origin it has none of its headers but Accept, and may reach only a
 * public address or the kind of network that the redirecting server is on.
 */
#pragma once

#include "providers/network/outgoing.h"

struct exchange;
struct oauth;

struct exchange_options {
    struct http_client *client;
    struct oauth *oauth; /* may be NULL */
    size_t max_bytes;    /* of the response's body */
    /* A server chose the URL, so it must be public or on `network`, as in struct http_response. */
    bool judges_address;
    const char *network;
};

struct exchange_outcome {
    const char *problem; /* NULL if there is a whole response */
    bool is_too_large;
    bool was_sent;       /* a server may have acted on the request */
    bool was_redirected; /* by a 303, so the response is not that of the request itself */
    int status;
    struct span reason, content_type, body;
    const char *network;
};

/* Called once, from the loop. The outcome lasts until the exchange is freed, which it may do. */
typedef void exchange_handler(void *owner, const struct exchange_outcome *outcome);

/* Takes the request, even on failure. */
struct exchange *exchange_start(const struct exchange_options *options, struct outgoing *request,
                                exchange_handler *done, void *owner, struct error *error);
/* Needed after `done` too. Before it, this cancels the request. */
void exchange_free(struct exchange *exchange);

/*
 * A guest's HTTP request, under a network policy. Each hop of a redirect is judged anew: its host
 * first, and then the address that is really connected to. Bodies may stream both ways.
 * Credentials that the policy adds are redacted from all of the response.
 */
#pragma once

#include "providers/network/outgoing.h"
#include "providers/network/policy.h"

struct outbound;

enum redirect_mode {
    REDIRECT_FOLLOW,
    REDIRECT_MANUAL, /* the redirect is the response */
    REDIRECT_ERROR,
};

/* Every field comes from the guest, and is copied. */
struct outbound_request {
    const char *method, *url;
    const struct texts *headers; /* name, value, name, value... */
    struct span body;            /* absent for none */
    bool streams_body;           /* such a body cannot follow a 307 or 308 */
    enum redirect_mode redirect;
};

struct outbound_head {
    const struct http_response *response;
    const char *url; /* of the last hop */
    bool redirected;
    bool is_redacted; /* so the body may differ in size from its Content-Length */
};

/* Callbacks come only from the loop, and may free the outbound. Bodies arrive decompressed. */
struct outbound_handler {
    void (*on_head)(void *owner, const struct outbound_head *head);
    void (*on_body)(void *owner, struct span bytes);
    /* Once, and last. `problem` is NULL if the whole response arrived; else a guest may read it. */
    void (*on_end)(void *owner, const char *problem);
    /* Optional: all of a streamed body so far has gone. */
    void (*on_drained)(void *owner);
};

/* The client and the policy must outlive it. A guest may read the error. */
struct outbound *outbound_start(struct http_client *client, const struct network_policy *policy,
                                const struct outbound_request *request,
                                const struct outbound_handler *handler, void *owner,
                                struct error *error);
/* Needed after `on_end` too. Before `on_end`, this cancels the request. */
void outbound_free(struct outbound *outbound);

/* The present hop, to pause or to write a streamed body to. NULL once none is under way. */
struct http_transfer *outbound_transfer(const struct outbound *outbound);

/* After a failure: whether a server may have got the request even so. */
bool outbound_was_sent(const struct outbound *outbound);

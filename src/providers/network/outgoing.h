/* An HTTP request that is kept whole, so that a redirect can change it and have it sent again. */
#pragma once

#include "base/buf.h"
#include "base/texts.h"
#include "http/client.h"

struct outgoing {
    const char *method; /* borrowed */
    struct buf url, body;
    struct texts headers; /* "Name: value" */
    bool has_body, streams_body;
};

void outgoing_free(struct outgoing *request);

/* Whether the method only reads, so that sending the request twice does no harm. */
bool method_is_safe(const char *method);

/* Whether a method or a header's name is one of the space-separated `names`, in any case. */
bool token_is_one_of(struct span text, const char *names);
/* The name of a "Name: value". */
struct span header_name(const char *header);
/* These take a list of "Name: value", and compare names in any case. */
bool headers_have(const struct texts *headers, struct span name);
/* Keeps only the headers with one of the space-separated `names`, or else only the others. */
void headers_filter(struct texts *headers, const char *names, bool keeps_named);

/* Adds a header, unless the request has one of that name. */
void outgoing_add_header(struct outgoing *request, const char *name, struct span value);
/* Makes the request a GET, without its body and the headers that describe that. */
void outgoing_become_get(struct outgoing *request);

/* The Location of a response that is a redirect; else an absent span. */
struct span redirect_location(const struct http_response *response);
/*
 * Sets the URL, without a fragment. `location` may be relative to the present one. False unless the
 * result is a valid http or https URL.
 */
MUST_USE bool outgoing_point_at(struct outgoing *request, struct span location);

/* The request as the client takes it, with `headers` in place of its own. It borrows from both. */
struct http_client_request outgoing_hop(const struct outgoing *request,
                                        const struct texts *headers);

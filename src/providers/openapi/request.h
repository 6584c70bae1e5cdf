/* The HTTP request that a call of an operation stands for. Nothing here does I/O. */
#pragma once

#include "providers/openapi/api.h"
#include "wire/value.h"

struct api_request {
    const char *method;
    struct buf url;
    struct texts headers; /* "Name: value" */
    struct buf body;
    bool has_body;
};

/*
 * Fills an empty request, credentials included. An argument that the operation does not take, or
 * that would change the request's path, host or other headers, is an ERROR_INVALID.
 */
MUST_USE bool api_request_make(struct api_request *request, const struct api *api,
                               const struct operation *operation, struct value argument,
                               struct error *error);
void api_request_free(struct api_request *request);

/* Adds a header, unless the request has one of that name. */
void api_request_add_header(struct api_request *request, const char *name, struct span value);

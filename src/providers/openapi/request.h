/* The HTTP request that a call of an operation stands for. Nothing here does I/O. */
#pragma once

#include "providers/network/outgoing.h"
#include "providers/openapi/api.h"
#include "wire/value.h"

/*
 * Fills an empty request, credentials included. An argument that the operation does not take, or
 * that would change the request's path, host or other headers, is an ERROR_INVALID.
 */
MUST_USE bool api_request_make(struct outgoing *request, const struct api *api,
                               const struct operation *operation, struct value argument,
                               struct error *error);

/* Writes a request's body in its operation's media type. */
#pragma once

#include "providers/openapi/request.h"

/* Sets the body and its Content-Type. A value that the type cannot hold is an ERROR_INVALID. */
MUST_USE bool body_write(struct outgoing *request, const struct operation *operation,
                         struct span json, struct error *error);

/* One HTTP request on its way to a Worker's fetch handler, and the response on its way back. */
#pragma once

#include "http/server.h"
#include "loader/object.h"

/* The relay frees itself when the exchange ends. `host` has been checked. */
void relay_begin(struct object *worker, struct http_exchange *exchange,
                 const struct http_incoming *request, struct span host);

/* Answers with plain text. */
void relay_refuse(struct http_exchange *exchange, int status, const char *text);

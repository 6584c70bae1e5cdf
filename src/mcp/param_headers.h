/* `x-mcp-header`: arguments that a tool's schema asks a modern HTTP client to repeat as headers. */
#pragma once

#include "base/error.h"
#include "base/texts.h"

/* Whether a valid JSON Schema keeps the rules for these marks. A tool that does not is dropped. */
MUST_USE bool mcp_param_headers_check(struct span schema, struct error *error);

/* Adds a request's Mcp-Name and Mcp-Param-* headers. `schema` must have passed that check. */
void mcp_call_headers(struct texts *headers, const char *name, struct span schema,
                      struct span arguments);

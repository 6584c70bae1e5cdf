/* What the gateway's tools say to a model. Each of these ends the request. */
#pragma once

#include "front/gateway/gateway.h"

/* Sends `result`, which is the complete JSON of a tool's result. */
void reply_with(struct mcp_request *request, const struct buf *result);
void reply_text(struct mcp_request *request, const struct buf *text);
/* Sends a result with `isError`. A model gets to read that, but not a JSON-RPC error. */
void reply_error(struct mcp_request *request, const char *message);

/* Describes how a run ended. With `must_finish`, a pending run is an error too. */
void reply_result(struct mcp_request *request, const struct run_result *result,
                  const struct gateway_options *options, bool must_finish);
void reply_still_running(struct mcp_request *request, const char *run_id);
void reply_still_asking(struct mcp_request *request, const char *run_id);

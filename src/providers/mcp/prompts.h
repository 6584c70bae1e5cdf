/* The servers' prompts, passed on to a gateway's client as `namespace.prompt`. */
#pragma once

#include "mcp/server.h"
#include "run/run.h"

/*
 * Answers `prompts/get`, or `prompts/list` if `params` are absent, now or later, and sees to the
 * request's cancellation. `rights` has the providers and the policy.
 */
void prompts_serve(struct mcp_request *request, struct span params,
                   const struct run_request *rights);
/* A number that changes when `prompts/list` may give another answer. */
uint64_t prompts_fingerprint(const struct run_request *rights);

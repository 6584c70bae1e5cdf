/* The provider behind a guest's `fetch`: whole requests and responses, under a network policy. */
#pragma once

#include <uv.h>

#include "providers/network/policy.h"
#include "run/provider.h"

/* Takes the policy, even on failure. */
struct provider *fetch_open(uv_loop_t *loop, struct network_policy policy, struct error *error);

/* The network as an object: what a worker's fetch goes to, unless it was given another outbound. */
#pragma once

#include <uv.h>

#include "loader/object.h"
#include "providers/network/policy.h"

/* With one reference. Takes the policy, even on failure. The worker follows redirects itself. */
struct object *network_object_new(uv_loop_t *loop, struct network_policy *policy,
                                  struct error *error);

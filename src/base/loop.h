/* The start of an event loop. */
#pragma once

#include <uv.h>

#include "base/error.h"

/* uv_loop_init, but too few descriptors are an error. */
MUST_USE bool loop_init(uv_loop_t *loop, struct error *error);

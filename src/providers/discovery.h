/* The provider behind a guest's `hutch.search`, `hutch.describe` and `hutch.result`. */
#pragma once

#include <uv.h>

#include "providers/results.h"

/* One serves every run, since it searches the providers of the run that calls it. */
struct provider *discovery_open(uv_loop_t *loop, struct results *results, struct error *error);

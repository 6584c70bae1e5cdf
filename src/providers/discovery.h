/* What stands behind a guest's `hutch.search` and `hutch.describe`. */
#pragma once

#include <uv.h>

#include "providers/results.h"

/* It shows each run that run's own providers, so one serves them all. NULL if memory ran out. */
struct provider *discovery_open(uv_loop_t *loop, struct results *results, struct error *error);

/* What others are told of a dynamic worker: its logs on stderr, and its traces to its tails. */
#pragma once

#include "loader/plan.h"

/* Every line bears the name, so that none can pass for another worker's, or for hutch's own. */
void telemetry_log(const char *name, const struct frame *frame);
void telemetry_trace(const struct worker_plan *plan, struct span trace, size_t weight,
                     unsigned depth);
/* A stopped worker's logs are lost, but its tails are still told how each invocation ended. */
void telemetry_stop(const struct worker_plan *plan, const struct invocations *invocations,
                    const char *outcome, const char *why);

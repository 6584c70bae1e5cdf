/* What the service counts, and Prometheus's text format. No label names a tenant or a tool. */
#pragma once

#include "run/result.h"

#define HISTOGRAM_BOUNDS 14

struct histogram {
    uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* the last counts what is past every bound */
    double sum_ms;
};

#define FIRST_HTTP_STATUS 200
#define LAST_HTTP_STATUS 599

struct metrics {
    uint64_t runs[RUN_PENDING + 1], limits[LIMIT_CRASH + 1], calls[CALL_FAILED + 1];
    uint64_t uncounted_cold_starts; /* of the trial worker that a server makes at its start */
    uint64_t responses[LAST_HTTP_STATUS + 1];
    struct histogram run_time, call_time, queue_time;
};

void histogram_add(struct histogram *histogram, double ms);

struct service;

void metrics_emit(struct buf *out, const struct service *service);

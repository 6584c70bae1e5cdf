/*
 * `hutch.result(runId)`: the value of an earlier run of the same tenant. It comes from the store,
 * or from memory if a front has kept it there because its reply had to be cut.
 */
#pragma once

#include "run/run.h"

struct results;

struct results_limits {
    size_t tenant_bytes, total_bytes; /* past either, the oldest values go */
    double keep_ms;
};

#define RESULTS_DEFAULTS ((struct results_limits){64 * MIB, 512 * MIB, 60 * 60 * 1000.0})

/* The context must outlive it. NULL if memory ran out. */
struct results *results_new(const struct run_context *context, struct results_limits limits);
/* Takes NULL too. */
void results_free(struct results *results);

/* Copies a run's value. `tenant` may be NULL. False if it is too large, or memory ran out. */
bool results_keep(struct results *results, const char *tenant, const char *run_id,
                  struct span json);
/* What was kept, or an absent span. */
struct span results_find(const struct results *results, const char *tenant, const char *run_id);

/* For the provider of the `hutch` global, whose input is {runId}. */
void results_start_call(struct results *results, struct call *call);
void results_cancel_call(struct call *call);

/*
 * A tenant's runs that this process remembers: those under way, and the last few that ended. A run
 * that only reads never reaches the store, so it can be found only here.
 */
#pragma once

#include "service/tenant.h"

struct recent_run {
    struct list link;         /* in its tenant's `running` or `ended` */
    struct list service_link; /* in the service's `ended_runs` */
    struct tenant *tenant;    /* a reference */
    struct stored_summary summary;
    char preview[STORED_PREVIEW_SIZE];

    /* While the run is under way. */
    struct run *run;
    const struct run_request *request;
    double started_ms;

    /* Once it has ended. The heading waits for a reader, since its dates are slow to format. */
    struct buf details;
};

/* NULL if memory ran out. */
struct recent_run *recent_begin(struct tenant *tenant, struct run *run,
                                const struct run_request *request);
/* Returns how long the run took. The record may be gone afterwards. */
double recent_end(struct recent_run *record, const struct run_result *result);
/* For a tenant that is being freed. */
void recent_free_all(struct tenant *tenant);

/* NULL if there is none. */
struct recent_run *recent_find(const struct tenant *tenant, const char *id);
/* Whether the run is in the store, which then has the whole of it. */
bool recent_is_stored(const struct recent_run *record);
/* As stored_run_emit; or its summary and `"truncated":true`, if it is running or was too large. */
void recent_emit(struct buf *out, const struct recent_run *record);

/* {runs, next?}: a page of the store, merged with the runs of its range that are only in memory. */
void recent_emit_page(struct buf *out, const struct tenant *tenant,
                      const struct stored_filter *filter, const struct stored_page *page);
/* {runs, p50?, p90?, p99?}, of the last runs within `window_ms`. */
void recent_emit_latency(struct buf *out, const struct tenant *tenant, double window_ms);

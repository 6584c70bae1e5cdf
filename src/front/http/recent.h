/*
 * A tenant's runs that this process knows of: those under way, and the last few that ended. A run
 * that only reads never reaches the store, so this is the one place where it can be found.
 */
#pragma once

#include "run/stored.h"

#define RECENT_MAX_ENDED 200
#define RECENT_LATENCY_SAMPLES 256

struct recent_run {
    struct list link;
    struct stored_summary summary;
    char preview[STORED_PREVIEW_SIZE];

    /* While it is under way. */
    struct run *run;
    const struct run_request *request;
    double started_ms;

    struct buf json; /* once it has ended */
    void *owner;
};

struct latency_sample {
    double at_ms, ms;
};

struct recent {
    struct list running, ended; /* each in the order of joining it */
    size_t running_count, ended_count;
    struct latency_sample samples[RECENT_LATENCY_SAMPLES];
    size_t sample_count; /* ever */
};

void recent_init(struct recent *recent);
void recent_destroy(struct recent *recent);

/* NULL if memory ran out. */
struct recent_run *recent_begin(struct recent *recent, struct run *run,
                                const struct run_request *request);
/* Returns how long it took. The record may be gone afterwards. */
double recent_end(struct recent *recent, struct recent_run *record,
                  const struct run_result *result);

/* NULL if there is none. */
struct recent_run *recent_find(const struct recent *recent, const char *id);
/* Whether only the store has the truth about it. */
bool recent_is_stored(const struct recent_run *record);
/* As stored_run_emit; or its summary and `"truncated":true`, if it runs or was too large. */
void recent_emit(struct buf *out, const struct recent_run *record);

/* {runs, next?}: a page of the store, with the runs of its range that are only here. */
void recent_emit_page(struct buf *out, const struct recent *recent,
                      const struct stored_filter *filter, const struct stored_page *page);
/* {runs, p50?, p90?, p99?}, of the last runs within `window_ms`. */
void recent_emit_latency(struct buf *out, const struct recent *recent, double window_ms);

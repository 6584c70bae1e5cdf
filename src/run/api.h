/*
 * The API that a run would see, for a model or a person to read. Only a request's providers, policy
 * and tenant matter here.
 */
#pragma once

#include "catalog/view.h"
#include "run/run.h"

#define AUTO_VIEW __attribute__((cleanup(api_view_free)))

/* The providers as they are now. The view borrows from them and from the request. */
MUST_USE bool api_view(const struct run_request *request, struct view *view, struct error *error);
void api_view_free(struct view *view);

/* How long a provider has to list its tools. Its time runs from its own start, by default. */
struct api_timeouts {
    double most_ms;
    double straggler_ms; /* the most, once another namespace has its catalog */
    bool needs_fresh;    /* a catalog remembered from an earlier process will not do */
    bool counts_from_now;
};

#define API_SEARCH_TIMEOUTS ((struct api_timeouts){.most_ms = 10000, .straggler_ms = 1500})

struct api_wait;

/*
 * Calls `on_ready` once, from the loop, when each provider has a catalog, has failed or is out of
 * time. The wait is freed by then. NULL if there is nothing to wait for, or no memory to wait
 * with: go ahead at once. The request must outlive the wait.
 */
struct api_wait *api_wait_start(uv_loop_t *loop, const struct run_request *request,
                                struct api_timeouts timeouts, void (*on_ready)(void *owner),
                                void *owner);
/* No callback follows. */
void api_wait_cancel(struct api_wait *wait);

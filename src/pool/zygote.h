/* The supervisor's side of a zygote: asks it for workers, and receives them. */
#pragma once

#include <uv.h>

#include "base/error.h"
#include "wire/worker.h"

struct zygote;

/* Called from the loop only. The owner may close the zygote inside either. */
struct zygote_handler {
    /* Hands over a new child of ours, with both descriptors. */
    void (*on_worker)(void *owner, pid_t pid, int channel, int pidfd);
    /* The zygote has died, or cannot fork. Close it: open requests will not be answered. */
    void (*on_failure)(void *owner, const char *why);
};

struct zygote_launch {
    const char *worker_path;
    enum flavor flavor;
    bool keeps_image; /* so that its workers can restore themselves */
};

struct zygote *zygote_open(uv_loop_t *loop, const struct zygote_launch *launch,
                           const struct zygote_handler *handler, void *owner, struct error *error);
/* Ends the zygote. Its workers live on. */
void zygote_close(struct zygote *zygote);

/* False if the zygote cannot take another request just now. */
bool zygote_request(struct zygote *zygote, struct zygote_request request);
/* Requests that are not answered yet, and all requests so far. */
size_t zygote_open_requests(const struct zygote *zygote);
size_t zygote_total_requests(const struct zygote *zygote);

/* What the supervisor and hutch-worker agree on besides the frames. */
#pragma once

#include <stdint.h>

#include "wire/numbers.h"

/* A zygote's control socket, and then a worker's channel. */
#define WORKER_FD 3

/* The zygote's argument, and the name of the guest unit that it boots. */
static inline const char *flavor_name(enum flavor flavor)
{
    static const char *const names[FLAVOR_COUNT] = {"plain", "typescript", "workers"};
    return names[flavor];
}

/* The zygote's optional second argument: see worker/image.h. */
#define WORKER_KEEP_IMAGE "keep-image"

#define WORKER_SEED_SIZE 32

/* A worker binds itself to these, for good, before it reads any guest code. */
struct worker_setup {
    uint64_t memory_bytes;
    uint64_t cpu_seconds; /* the kernel's backstop, should the supervisor stall; 0 for none */
    uint8_t seed[WORKER_SEED_SIZE];
    uint64_t reports_clock; /* not 0 to ask for FRAME_CLOCK */
    uint64_t spins;         /* waits that may poll, beyond the first few: see base/spin.h */
};

struct zygote_request {
    uint8_t niceness;  /* added to the worker's nice value */
    uint8_t is_rushed; /* runs wait for workers, so warming up would only delay them */
};

/* A good answer comes with two descriptors: the worker's channel, then its pidfd. */
struct zygote_answer {
    int32_t pid;       /* negative if no worker was forked */
    char problem[252]; /* empty in a good answer; else the supervisor must reap any worker */
};

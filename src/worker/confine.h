/*
 * A worker's confinement, in three steps: what the zygote gives up for all its workers, what each
 * worker gives up after its fork, and the limits of its run. If a step fails, no guest code may
 * run.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "wire/worker.h"
#include "worker/filter.h"
#include "worker/isolate.h"

struct confinement {
    pid_t supervisor;
    struct filter filter;
    struct isolation isolation; /* what this kernel allowed on top */
    size_t mapped_bytes;        /* by the program and malloc, once the engine has booted */
};

MUST_USE bool confine_zygote(struct confinement *confinement, struct error *error);

/* Leaves `channel`, moved to WORKER_FD, as the only descriptor; then installs the filter. */
MUST_USE bool confine_worker(const struct confinement *confinement, int channel,
                             struct error *error);
/* All of confine_worker but the filter, so that a probe can show what holds without it. */
MUST_USE bool confine_worker_unfiltered(const struct confinement *confinement, int channel,
                                        struct error *error);

/* `mapped` is the address space that the worker uses already. The limits cannot be raised again. */
MUST_USE bool confine_run(const struct worker_setup *setup, size_t mapped, struct error *error);

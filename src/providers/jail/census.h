/*
 * What all the processes of a jail use together. Resource limits bind each process alone, the
 * kernel exempts root from the one on processes, and an unprivileged program has no cgroup.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct census {
    int64_t tasks; /* processes and threads */
    int64_t memory_kib;
};

/* Counts the jail whose first process is `init`, no further than just past `max_tasks`. */
struct census census_take(pid_t init, int64_t max_tasks);

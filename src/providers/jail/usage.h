/*
 * What all the processes of a jail use together. Resource limits bind each process alone, the
 * kernel exempts root from the one on processes, and an unprivileged program has no cgroup.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct jail_usage {
    int64_t tasks; /* processes and threads */
    int64_t memory_kib;
    int64_t written_bytes; /* to disks, by these processes and the children that they have reaped */
};

/* Counts the jail whose first process is `init`, no further than just past `max_tasks`. */
struct jail_usage jail_usage_read(pid_t init, int64_t max_tasks);
/* Takes the /proc that a jail's first process sees, which is the host's until the jail is built. */
bool jail_has_own_proc(int proc);

struct disk_room {
    /* What may be used before only the reserve is left. Negative within the reserve. */
    int64_t bytes, files;
    bool is_in_memory; /* so `written_bytes` does not count writes to it */
};

/* For the file system of `fd`. The reserve is for hutch's store and the rest of the machine. */
struct disk_room disk_room_read(int fd);

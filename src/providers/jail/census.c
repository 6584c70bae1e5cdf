#include "providers/jail/census.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/attributes.h"

/* `label` starts with a newline, which the kernel escapes in the one field that a process names. */
static int64_t number_after(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoll(line + strlen(label), NULL, 10) : 0;
}

static void count_process(int proc, const char *id, struct census *census)
{
    char path[64], status[4096];
    snprintf(path, sizeof path, "%s/status", id);
    AUTO_CLOSE int fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, status, sizeof status - 1);
    if (size <= 0)
        return;
    status[size] = '\0';
    census->tasks += number_after(status, "\nThreads:");
    census->memory_kib += number_after(status, "\nRssAnon:") + number_after(status, "\nRssShmem:") +
                          number_after(status, "\nVmSwap:");
}

/* Until bubblewrap has built the jail, the /proc that its first process sees is still ours. */
static bool is_ours(int proc)
{
    struct stat theirs, ours;
    return fstat(proc, &theirs) != 0 || stat("/proc", &ours) != 0 || theirs.st_dev == ours.st_dev;
}

struct census census_take(pid_t init, int64_t max_tasks)
{
    struct census census = {0};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/root/proc", init);
    DIR *proc = opendir(path);
    if (!proc)
        return census;
    if (!is_ours(dirfd(proc)))
        for (const struct dirent *entry; census.tasks <= max_tasks && (entry = readdir(proc));)
            if (isdigit((unsigned char)entry->d_name[0]))
                count_process(dirfd(proc), entry->d_name, &census);
    closedir(proc);
    return census;
}

#include "providers/jail/usage.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/attributes.h"

enum {
    FILE_SIZE = 4096,
    /* The reserve is a twentieth of a file system, but no more than these. */
    MAX_RESERVED_BYTES = 1 << 30,
    MAX_RESERVED_FILES = 10000,
};

/* `label` starts with a newline, so that no process can forge it in its own name. */
static int64_t number_after(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoll(line + strlen(label), NULL, 10) : 0;
}

static void read_process_file(int proc, const char *id, const char *name,
                              char text[static FILE_SIZE])
{
    char path[64];
    snprintf(path, sizeof path, "%.20s/%s", id, name);
    AUTO_CLOSE int fd = openat(proc, path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, text, FILE_SIZE - 1);
    text[size > 0 ? size : 0] = '\0';
}

static void count_process(int proc, const char *id, struct jail_usage *usage)
{
    char text[FILE_SIZE];
    read_process_file(proc, id, "status", text);
    usage->tasks += number_after(text, "\nThreads:");
    usage->memory_kib += number_after(text, "\nRssAnon:") + number_after(text, "\nRssShmem:") +
                         number_after(text, "\nVmSwap:");
    read_process_file(proc, id, "io", text);
    usage->written_bytes +=
        number_after(text, "\nwrite_bytes:") - number_after(text, "\ncancelled_write_bytes:");
}

bool jail_has_own_proc(int proc)
{
    struct stat theirs, ours;
    struct statfs system;
    return fstat(proc, &theirs) == 0 && stat("/proc", &ours) == 0 && theirs.st_dev != ours.st_dev &&
           fstatfs(proc, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

struct jail_usage jail_usage_read(pid_t init, int64_t max_tasks)
{
    struct jail_usage usage = {0};
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/root/proc", init);
    DIR *proc = opendir(path);
    if (!proc)
        return usage;
    if (jail_has_own_proc(dirfd(proc)))
        for (const struct dirent *entry; usage.tasks <= max_tasks && (entry = readdir(proc));)
            if (isdigit((unsigned char)entry->d_name[0]))
                count_process(dirfd(proc), entry->d_name, &usage);
    closedir(proc);
    return usage;
}

/* A file system that reports no total has no such limit. */
static int64_t beyond_reserve(uint64_t available, uint64_t total, uint64_t max_reserve)
{
    uint64_t reserve = total / 20 < max_reserve ? total / 20 : max_reserve;
    return total && available < INT64_MAX ? (int64_t)available - (int64_t)reserve : INT64_MAX;
}

struct disk_room disk_room_read(int fd)
{
    struct statfs disk;
    if (fstatfs(fd, &disk) != 0)
        return (struct disk_room){INT64_MAX, INT64_MAX};
    uint64_t block = (uint64_t)disk.f_frsize;
    return (struct disk_room){
        beyond_reserve(disk.f_bavail * block, disk.f_blocks * block, MAX_RESERVED_BYTES),
        beyond_reserve(disk.f_ffree, disk.f_files, MAX_RESERVED_FILES),
        disk.f_type == TMPFS_MAGIC,
    };
}

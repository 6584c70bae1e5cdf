/*
 * Linked into a copy of hutch, this makes one thing go wrong, and says so on stderr.
 *
 *   FAIL_ALLOCATION=N   the Nth allocation by hutch's own code fails
 *   FILL_DISK=N         the Nth write to a file is cut short, and there is no room for any other
 *   FAIL_SYNC=PATH      every sync of a file fails while PATH exists
 */
#include <errno.h>
#include <execinfo.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/attributes.h"
#include "base/span.h"

struct fault {
    const char *variable;
    atomic_long count;
};

/* How far past the fault this occasion is: negative before it, and without one. */
static long count_occasion(struct fault *fault)
{
    const char *chosen = getenv(fault->variable);
    long distance = chosen ? ++fault->count - strtol(chosen, NULL, 10) : -1;
    if (distance == 0) {
        void *callers[8];
        fputs("injected a fault at:\n", stderr);
        backtrace_symbols_fd(callers, backtrace(callers, COUNT_OF(callers)), STDERR_FILENO);
    }
    return distance;
}

static bool allocation_fails(void)
{
    static struct fault fault = {"FAIL_ALLOCATION"};
    if (count_occasion(&fault) != 0)
        return false;
    errno = ENOMEM;
    return true;
}

/* cmake/Faults.cmake has the linker send calls of each of these to its wrapper. */
#define WRAP(type, name, failure, parameters, arguments)                 \
    type __real_##name parameters;                                       \
    type __wrap_##name parameters;                                       \
    type __wrap_##name parameters                                        \
    {                                                                    \
        return allocation_fails() ? (failure) : __real_##name arguments; \
    }

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *block, size_t size), (block, size))
WRAP(void *, reallocarray, NULL, (void *block, size_t count, size_t size), (block, count, size))
WRAP(char *, strdup, NULL, (const char *text), (text))
WRAP(char *, realpath, NULL, (const char *path, char *resolved), (path, resolved))

/* Cuts `size` to what the disk has room for. False if it has none. */
static bool find_room(int fd, size_t *size)
{
    static struct fault fault = {"FILL_DISK"};
    struct stat status;
    long distance =
        fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? count_occasion(&fault) : -1;
    if (distance == 0)
        *size -= *size / 2;
    if (distance > 0)
        errno = ENOSPC;
    return distance <= 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names. */
ssize_t write(int fd, const void *bytes, size_t size)
{
    return find_room(fd, &size) ? syscall(SYS_write, fd, bytes, size) : -1;
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    return find_room(fd, &size) ? syscall(SYS_pwrite64, fd, bytes, size, offset) : -1;
}
int fdatasync(int fd)
{
    const char *marker = getenv("FAIL_SYNC");
    if (!marker || access(marker, F_OK) != 0)
        return (int)syscall(SYS_fdatasync, fd);
    errno = EIO;
    return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

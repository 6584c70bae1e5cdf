#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

/* Whether to try a failed read or write again. It waits for a descriptor that is not ready. */
static bool may_retry(int fd, short event)
{
    if (errno == EAGAIN)
        return poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1) >= 0 || errno == EINTR;
    return errno == EINTR;
}

bool file_read_fd(int fd, size_t limit, struct buf *out, struct error *error)
{
    for (size_t total = 0; total <= limit;) {
        char *room = buf_reserve(out, 64 * KIB);
        if (!room)
            return error_no_memory(error);
        ssize_t got = read(fd, room, 64 * KIB);
        if (got == 0)
            return true;
        if (got > 0) {
            buf_commit(out, (size_t)got);
            total += (size_t)got;
        } else if (!may_retry(fd, POLLIN)) {
            return error_set(error, "%s", strerror(errno));
        }
    }
    return error_as(error, ERROR_INVALID, "it is larger than %zu bytes", limit);
}

bool file_read(const char *path, size_t limit, struct buf *out, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_as(error, errno == ENOENT ? ERROR_MISSING : ERROR_FAILED, "cannot read %s: %s",
                        path, strerror(errno));
    return file_read_fd(fd, limit, out, error) || error_wrap(error, "cannot read %s", path);
}

bool file_write_fd(int fd, struct span bytes)
{
    while (bytes.size) {
        ssize_t written = write(fd, bytes.data, bytes.size);
        if (written >= 0)
            bytes = span_after(bytes, (size_t)written);
        else if (!may_retry(fd, POLLOUT))
            return false;
    }
    return true;
}

bool file_make_parents(const char *path, struct error *error)
{
    AUTO_FREE char *folder = strdup(path);
    if (!folder)
        return error_no_memory(error);
    for (char *slash = folder; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(folder, 0700) != 0 && errno != EEXIST)
            return error_errno(error, "cannot make the folder %s", folder);
        *slash = '/';
    }
    return true;
}

bool file_replace(const char *path, struct span bytes, struct error *error)
{
    if (!file_make_parents(path, error))
        return false;
    AUTO_BUF struct buf draft = {0};
    buf_printf(&draft, "%s.XXXXXX", path);
    if (draft.failed)
        return error_no_memory(error);
    AUTO_CLOSE int fd = mkostemp(draft.data, O_CLOEXEC);
    if (fd >= 0 && file_write_fd(fd, bytes) && rename(draft.data, path) == 0)
        return true;
    error_errno(error, "cannot write %s", path);
    if (fd >= 0)
        unlink(draft.data);
    return false;
}

char *file_user_path(enum user_folder folder, const char *name)
{
    static const struct {
        const char *variable, *under_home;
    } folders[] = {
        [USER_CONFIG] = {"XDG_CONFIG_HOME", ".config"},
        [USER_STATE] = {"XDG_STATE_HOME", ".local/state"},
        [USER_CACHE] = {"XDG_CACHE_HOME", ".cache"},
    };
    /* A relative value would make the current folder trusted, so it counts as unset. */
    const char *chosen = getenv(folders[folder].variable), *home = getenv("HOME");
    AUTO_BUF struct buf path = {0};
    if (chosen && chosen[0] == '/')
        buf_printf(&path, "%s/hutch/%s", chosen, name);
    else if (home && home[0] == '/')
        buf_printf(&path, "%s/%s/hutch/%s", home, folders[folder].under_home, name);
    else
        return NULL;
    return buf_take(&path);
}

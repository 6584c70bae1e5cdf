#include "loader/project/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "providers/workspace/beneath.h"

#define MODULE_ENDINGS ".js .mjs .cjs .ts .mts .json .txt .html .sql .bin"
#define MAX_MODULE_BYTES (64 * MIB)

enum {
    MAX_SOURCES = 8192
};

void sources_free(struct sources *sources)
{
    texts_free(&sources->paths);
    buf_free(&sources->stamps);
}

static uint64_t stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return 0;
    /* Every write, and every rename onto the path, moves the time of the last change. */
    uint64_t changed_ns =
        (uint64_t)status.st_ctim.tv_sec * 1000000000U + (uint64_t)status.st_ctim.tv_nsec;
    return (changed_ns * 31 + status.st_ino) * 31 + (uint64_t)status.st_size;
}

void sources_note(struct sources *sources, const char *path)
{
    if (!path || sources->paths.count >= MAX_SOURCES ||
        texts_contain(&sources->paths, span_of(path)))
        return;
    uint64_t stamp = stamp_of(path);
    TEXTS_ADD(&sources->paths, path);
    buf_append_bytes(&sources->stamps, &stamp, sizeof stamp);
}

bool sources_changed(struct sources *sources)
{
    bool changed = false;
    for (size_t i = 0; i < sources->paths.count && !sources->stamps.failed; i++) {
        uint64_t stamp = stamp_of(sources->paths.items[i]);
        char *known = sources->stamps.data + i * sizeof stamp;
        changed |= memcmp(known, &stamp, sizeof stamp) != 0;
        memcpy(known, &stamp, sizeof stamp);
    }
    return changed;
}

/* No part may be hidden, which also rules out "..". */
static bool is_module_name(const char *name)
{
    const char *ending = strrchr(name, '.');
    return name[0] != '.' && name[0] != '/' && !strstr(name, "/.") && ending &&
           is_one_of(span_of(ending), MODULE_ENDINGS);
}

bool sources_read_module(struct sources *sources, const char *folder, struct span name,
                         struct buf *content, struct error *error)
{
    AUTO_BUF struct buf path = {0};
    AUTO_FREE char *relative = span_dup(name);
    if (!relative || !is_module_name(relative))
        return error_set(error, "that is no name for a module");
    buf_printf(&path, "%s/%s", folder, relative);
    sources_note(sources, buf_text(&path));

    struct fault fault;
    AUTO_CLOSE int root = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int fd = root < 0 ? -1 : beneath_open_file(root, relative, O_RDONLY, &fault);
    if (fd < 0)
        return error_set(error, "there is no such module");
    return file_read_fd(fd, MAX_MODULE_BYTES, content, error);
}

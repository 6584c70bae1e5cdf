#include "providers/packages/stamps.h"

#include <sys/stat.h>

/* In the buffer, each follows its path and a NUL. All zero for a file that is missing. */
struct stamp {
    uint64_t device, inode;
    int64_t size;
    struct timespec changed; /* npm sets every file's mtime to one date, but cannot set this */
};

static struct stamp stamp_of(const char *path)
{
    struct stat info;
    if (stat(path, &info) != 0)
        return (struct stamp){0};
    if (S_ISDIR(info.st_mode))
        return (struct stamp){info.st_dev, info.st_ino};
    return (struct stamp){info.st_dev, info.st_ino, info.st_size, info.st_ctim};
}

bool stamps_add(struct buf *stamps, const char *folder, const char *name)
{
    size_t path_at = stamps->size;
    buf_printf(stamps, "%s%s%s", folder, name ? "/" : "", name ? name : "");
    buf_append_char(stamps, '\0');
    if (stamps->failed)
        return false;
    struct stamp stamp = stamp_of(stamps->data + path_at);
    buf_append_bytes(stamps, &stamp, sizeof stamp);
    return stamp.inode != 0;
}

bool stamps_are_current(struct span stamps)
{
    while (stamps.size) {
        size_t path_size = strnlen(stamps.data, stamps.size) + 1;
        if (path_size + sizeof(struct stamp) > stamps.size)
            return false;
        struct stamp now = stamp_of(stamps.data);
        if (memcmp(&now, stamps.data + path_size, sizeof now) != 0)
            return false;
        stamps = span_after(stamps, path_size + sizeof now);
    }
    return true;
}

/* The file operations that change nothing. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/emit.h"
#include "providers/workspace/operation.h"
#include "providers/workspace/paths.h"

void operation_emit_real_path(struct operation *operation, const char *key)
{
    if (!operation->is_through_link)
        return;
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, GUEST_ROOT "/%s", operation->path);
    if (key)
        emit_key(&operation->json, key);
    emit_string(&operation->json, buf_span(&path));
}

/* Like read(2), this may give fewer bytes than were asked for. `max_result` bounds them. */
static bool read_part(struct operation *operation, int fd)
{
    size_t wanted = operation->length < 0 ? 0 : (size_t)operation->length;
    wanted = wanted < operation->max_result ? wanted : operation->max_result;
    char *room = buf_reserve(&operation->bytes, wanted + 1);
    ssize_t got = room ? pread(fd, room, wanted, operation->position) : -1;
    if (got < 0)
        return fault_set(&operation->fault, room ? errno : ENOMEM, NULL);
    buf_commit(&operation->bytes, (size_t)got);
    return true;
}

bool operation_read_file(struct operation *operation)
{
    struct fault *fault = &operation->fault;
    AUTO_CLOSE int fd = beneath_open_file(operation->root, operation->path, O_RDONLY, fault);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0)
        return fd >= 0 && fault_errno(fault);
    if (operation->position != NO_OFFSET)
        return read_part(operation, fd);

    /* One byte more than its size, to notice the end or that the file has grown. */
    struct buf *bytes = &operation->bytes;
    for (size_t expected = (size_t)info.st_size; expected <= operation->max_result;) {
        size_t wanted = expected - bytes->size + 1;
        char *room = buf_reserve(bytes, wanted);
        ssize_t got = room ? read(fd, room, wanted) : -1;
        if (got < 0)
            return fault_set(fault, room ? errno : ENOMEM, NULL);
        buf_commit(bytes, (size_t)got);
        if (got == 0 || (info.st_size > 0 && bytes->size == (size_t)info.st_size))
            return true;
        if (bytes->size > expected)
            expected = bytes->size + 64 * KIB;
    }
    return fault_set(fault, EOVERFLOW, NULL);
}

/* A recursive listing goes folder by folder, so that it holds one descriptor at any depth. */
struct listing {
    struct operation *operation;
    struct texts folders; /* each a prefix for its entries: "" or "a/b/" */
    const char *prefix;
    struct buf name;
};

static bool list_entry(void *owner, int folder, const char *name, int type)
{
    (void)folder;
    struct listing *listing = owner;
    struct operation *operation = listing->operation;
    buf_truncate(&listing->name, 0);
    buf_printf(&listing->name, "%s%s", listing->prefix, name);
    emit_item(&operation->json);
    emit_string(&operation->json, buf_span(&listing->name));
    buf_printf(&operation->json, ",%d", DTTOIF(type));
    if (type == DT_DIR && operation->recursive)
        texts_printf(&listing->folders, "%s/", buf_text(&listing->name));

    if (*operation->cancelled)
        return fault_set(&operation->fault, ECANCELED, NULL);
    return operation->json.size <= operation->max_result ||
           fault_set(&operation->fault, EOVERFLOW, NULL);
}

/* Gives a flat array: a name, the type bits of its mode, the next name... */
bool operation_read_folder(struct operation *operation)
{
    AUTO_CLOSE int top =
        beneath_open(operation->root, operation->path, O_PATH | O_DIRECTORY, &operation->fault);
    struct listing listing = {.operation = operation};
    TEXTS_ADD(&listing.folders, "");
    buf_append_char(&operation->json, '[');
    bool listed = top >= 0;
    for (size_t i = 0; listed && i < listing.folders.count; i++) {
        listing.prefix = listing.folders.items[i];
        listed =
            beneath_list(top, i ? listing.prefix : ".", list_entry, &listing, &operation->fault);
    }
    buf_append_char(&operation->json, ']');
    operation->json.failed |= listing.folders.failed || listing.name.failed;
    texts_free(&listing.folders);
    buf_free(&listing.name);
    return listed;
}

bool operation_read_link(struct operation *operation)
{
    const char *name;
    AUTO_CLOSE int parent =
        beneath_open_parent(operation->root, operation->path, &name, &operation->fault);
    if (parent < 0)
        return false;
    char target[PATH_MAX];
    ssize_t size = readlinkat(parent, name, target, sizeof target);
    if (size < 0)
        return fault_errno(&operation->fault);
    emit_string(&operation->json, (struct span){target, (size_t)size});
    return true;
}

static void emit_time(struct buf *out, const char *key, struct statx_timestamp time)
{
    emit_decimal_field(out, key, (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6);
}

static bool describe(struct operation *operation, int flags)
{
    AUTO_CLOSE int fd = beneath_open(operation->root, operation->path, flags, &operation->fault);
    struct statx info;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &info) != 0)
        return fd >= 0 && fault_errno(&operation->fault);
    struct buf *out = &operation->json;
    buf_append_char(out, '{');
    emit_integer_field(out, "ino", (int64_t)(info.stx_ino & (((uint64_t)1 << 53) - 1)));
    emit_integer_field(out, "mode", info.stx_mode);
    emit_integer_field(out, "nlink", info.stx_nlink);
    emit_integer_field(out, "size", (int64_t)info.stx_size);
    emit_time(out, "atimeMs", info.stx_atime);
    emit_time(out, "mtimeMs", info.stx_mtime);
    emit_time(out, "ctimeMs", info.stx_ctime);
    /* Not every file system keeps it. */
    emit_time(out, "birthtimeMs", info.stx_mask & STATX_BTIME ? info.stx_btime : info.stx_ctime);
    operation_emit_real_path(operation, "realPath");
    buf_append_char(out, '}');
    return true;
}

bool operation_stat(struct operation *operation)
{
    return describe(operation, O_PATH);
}

bool operation_lstat(struct operation *operation)
{
    return describe(operation, O_PATH | O_NOFOLLOW);
}

bool operation_access(struct operation *operation)
{
    AUTO_CLOSE int fd = beneath_open(operation->root, operation->path, O_PATH, &operation->fault);
    operation_emit_real_path(operation, NULL);
    return fd >= 0;
}

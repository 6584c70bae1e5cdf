/* The file operations that change nothing. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/emit.h"
#include "providers/workspace/file_op.h"
#include "providers/workspace/paths.h"

void file_op_emit_real_path(struct file_op *op, const char *key)
{
    if (!op->is_through_link)
        return;
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, GUEST_ROOT "/%s", op->path);
    if (key)
        emit_key(&op->json, key);
    emit_string(&op->json, buf_span(&path));
}

/* Like read(2), this may give fewer bytes than were asked for. `max_result` bounds them. */
static bool read_part(struct file_op *op, int fd)
{
    size_t wanted = op->length < 0 ? 0 : (size_t)op->length;
    wanted = wanted < op->max_result ? wanted : op->max_result;
    char *room = buf_reserve(&op->bytes, wanted + 1);
    ssize_t got = room ? pread(fd, room, wanted, op->position) : -1;
    if (got < 0)
        return fault_set(&op->fault, room ? errno : ENOMEM, NULL);
    buf_commit(&op->bytes, (size_t)got);
    return true;
}

bool file_op_read_file(struct file_op *op)
{
    struct fault *fault = &op->fault;
    AUTO_CLOSE int fd = beneath_open_file(op->root, op->path, O_RDONLY, fault);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) != 0)
        return fd >= 0 && fault_errno(fault);
    if (op->position != NO_OFFSET)
        return read_part(op, fd);

    /* One byte more than its size, to notice the end or that the file has grown. */
    struct buf *bytes = &op->bytes;
    for (size_t expected = (size_t)info.st_size; expected <= op->max_result;) {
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
    struct file_op *op;
    struct texts folders; /* each a prefix for its entries: "" or "a/b/" */
    const char *prefix;
    struct buf name;
};

static bool list_entry(void *owner, int folder, const char *name, int type)
{
    (void)folder;
    struct listing *listing = owner;
    struct file_op *op = listing->op;
    buf_truncate(&listing->name, 0);
    buf_printf(&listing->name, "%s%s", listing->prefix, name);
    emit_item(&op->json);
    emit_string(&op->json, buf_span(&listing->name));
    buf_printf(&op->json, ",%d", DTTOIF(type));
    if (type == DT_DIR && op->recursive)
        texts_printf(&listing->folders, "%s/", buf_text(&listing->name));

    if (*op->cancelled)
        return fault_set(&op->fault, ECANCELED, NULL);
    return op->json.size <= op->max_result || fault_set(&op->fault, EOVERFLOW, NULL);
}

/* Gives a flat array: a name, the type bits of its mode, the next name... */
bool file_op_read_folder(struct file_op *op)
{
    AUTO_CLOSE int top = beneath_open(op->root, op->path, O_PATH | O_DIRECTORY, &op->fault);
    struct listing listing = {.op = op};
    TEXTS_ADD(&listing.folders, "");
    buf_append_char(&op->json, '[');
    bool listed = top >= 0;
    for (size_t i = 0; listed && i < listing.folders.count; i++) {
        listing.prefix = listing.folders.items[i];
        listed = beneath_list(top, i ? listing.prefix : ".", list_entry, &listing, &op->fault);
    }
    buf_append_char(&op->json, ']');
    op->json.failed |= listing.folders.failed || listing.name.failed;
    texts_free(&listing.folders);
    buf_free(&listing.name);
    return listed;
}

bool file_op_read_link(struct file_op *op)
{
    const char *name;
    AUTO_CLOSE int parent = beneath_open_parent(op->root, op->path, &name, &op->fault);
    if (parent < 0)
        return false;
    char target[PATH_MAX];
    ssize_t size = readlinkat(parent, name, target, sizeof target);
    if (size < 0)
        return fault_errno(&op->fault);
    emit_string(&op->json, (struct span){target, (size_t)size});
    return true;
}

static void emit_time(struct buf *out, const char *key, struct statx_timestamp time)
{
    emit_decimal_field(out, key, (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6);
}

static bool describe(struct file_op *op, int flags)
{
    AUTO_CLOSE int fd = beneath_open(op->root, op->path, flags, &op->fault);
    struct statx info;
    if (fd < 0 || statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &info) != 0)
        return fd >= 0 && fault_errno(&op->fault);
    struct buf *out = &op->json;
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
    file_op_emit_real_path(op, "realPath");
    buf_append_char(out, '}');
    return true;
}

bool file_op_stat(struct file_op *op)
{
    return describe(op, O_PATH);
}

bool file_op_lstat(struct file_op *op)
{
    return describe(op, O_PATH | O_NOFOLLOW);
}

bool file_op_access(struct file_op *op)
{
    AUTO_CLOSE int fd = beneath_open(op->root, op->path, O_PATH, &op->fault);
    file_op_emit_real_path(op, NULL);
    return fd >= 0;
}

/* The file operations that write bytes, all of which count against the run's budget. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/random.h"
#include "providers/workspace/file_op.h"

#define COPY_STEP (4 * MIB)
#define TEMPORARY_PREFIX ".hutch-"

/* A new file beside its destination, which takes the destination's name once it is complete. */
struct temporary {
    int parent, fd;
    const char *destination;
    char name[32]; /* empty unless there is a file to remove */
};

static bool spend(struct file_op *op, size_t size)
{
    if ((int64_t)size > *op->write_budget)
        return fault_set(&op->fault, EDQUOT,
                         "the run would write more than the workspace's maxWriteBytes");
    *op->write_budget -= (int64_t)size;
    return true;
}

static void discard_temporary(struct temporary *temp)
{
    if (*temp->name)
        unlinkat(temp->parent, temp->name, 0);
    close_at_scope_exit(&temp->fd);
    close_at_scope_exit(&temp->parent);
}

/* Fills in `old`, whose mode stays 0 if there is no such file. */
static bool may_replace(struct file_op *op, const struct temporary *temp, struct stat *old)
{
    struct fault *fault = &op->fault;
    if (fstatat(temp->parent, temp->destination, old, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || fault_errno(fault);
    if (op->exclusive)
        return fault_set(fault, EEXIST, NULL);
    /* The old file is opened only so that replacing it fails wherever writing in place would. */
    AUTO_CLOSE int fd = beneath_open_file(temp->parent, temp->destination, O_WRONLY, fault);
    return fd >= 0;
}

static bool open_temporary(struct file_op *op, const char *path, mode_t mode,
                           struct temporary *temp)
{
    struct fault *fault = &op->fault;
    struct stat old = {0};
    temp->parent = beneath_open_parent(op->root, path, &temp->destination, fault);
    if (temp->parent < 0 || !may_replace(op, temp, &old))
        return false;

    char name[sizeof temp->name] = TEMPORARY_PREFIX;
    struct error unused;
    if (!random_hex(name + strlen(TEMPORARY_PREFIX), sizeof name - strlen(TEMPORARY_PREFIX),
                    &unused))
        return fault_set(fault, EIO, NULL);
    temp->fd = openat(temp->parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0777);
    if (temp->fd < 0)
        return fault_errno(fault);
    memcpy(temp->name, name, sizeof name);
    if (!old.st_mode)
        return true;
    /* Only root may give a file away. For anyone else the new file is their own. */
    if (fchown(temp->fd, old.st_uid, old.st_gid) != 0 && errno != EPERM && errno != EINVAL)
        return fault_errno(fault);
    return fchmod(temp->fd, old.st_mode & 0777) == 0 || fault_errno(fault);
}

static bool publish_temporary(struct file_op *op, struct temporary *temp)
{
    /* A link claims the name only if it is free, and unlike RENAME_NOREPLACE it works on NFS. */
    if (op->exclusive)
        return linkat(temp->parent, temp->name, temp->parent, temp->destination, 0) == 0 ||
               fault_errno(&op->fault);
    if (renameat(temp->parent, temp->name, temp->parent, temp->destination) != 0)
        return fault_errno(&op->fault);
    *temp->name = '\0';
    return true;
}

/* A gap or an extension reads as zeros, so it counts against the budget as if it were written. */
static bool change_in_place(struct file_op *op)
{
    struct fault *fault = &op->fault;
    AUTO_CLOSE int fd = beneath_open_file(op->root, op->path, O_WRONLY, fault);
    struct stat info;
    if (fd < 0 || !beneath_may_alter(fd, &info, fault))
        return false;
    bool truncates = op->position == NO_OFFSET;
    int64_t offset = truncates ? op->length : op->position;
    size_t gap = offset > info.st_size ? (size_t)(offset - info.st_size) : 0;
    if (!spend(op, gap) || !spend(op, op->content.size))
        return false;
    if (truncates)
        return ftruncate(fd, offset) == 0 || fault_errno(fault);
    return (lseek(fd, offset, SEEK_SET) >= 0 && file_write_fd(fd, buf_span(&op->content))) ||
           fault_errno(fault);
}

bool file_op_write_file(struct file_op *op)
{
    if (op->position != NO_OFFSET || op->length != NO_OFFSET)
        return change_in_place(op);
    __attribute__((cleanup(discard_temporary))) struct temporary temp = {-1, -1};
    if (!open_temporary(op, op->path, file_op_mode(op, 0666), &temp) ||
        !spend(op, op->content.size))
        return false;
    if (!file_write_fd(temp.fd, buf_span(&op->content)))
        return fault_errno(&op->fault);
    return publish_temporary(op, &temp);
}

static bool copy_bytes(struct file_op *op, int from, int to, size_t left)
{
    while (left && !*op->cancelled) {
        ssize_t copied = sendfile(to, from, NULL, left < COPY_STEP ? left : COPY_STEP);
        if (copied <= 0)
            return copied == 0 || fault_errno(&op->fault);
        left -= (size_t)copied;
    }
    return !left || fault_set(&op->fault, ECANCELED, NULL);
}

bool file_op_copy_file(struct file_op *op)
{
    AUTO_CLOSE int from = beneath_open_file(op->root, op->path, O_RDONLY, &op->fault);
    struct stat info;
    if (from < 0 || fstat(from, &info) != 0)
        return from >= 0 && fault_errno(&op->fault);
    __attribute__((cleanup(discard_temporary))) struct temporary temp = {-1, -1};
    return open_temporary(op, op->to, info.st_mode, &temp) && spend(op, (size_t)info.st_size) &&
           copy_bytes(op, from, temp.fd, (size_t)info.st_size) && publish_temporary(op, &temp);
}

/* Only an open that makes the file can give it its mode before anyone else can open it. */
static int open_to_append(struct file_op *op)
{
    const char *name;
    int flags = O_WRONLY | O_APPEND | O_CREAT;
    AUTO_CLOSE int parent = beneath_open_parent(op->root, op->path, &name, &op->fault);
    if (parent < 0)
        return -1;
    int fd = openat(parent, name, flags | O_EXCL | O_CLOEXEC, file_op_mode(op, 0666));
    if (fd < 0 && errno == EEXIST && !op->exclusive)
        return beneath_open_file(parent, name, flags, &op->fault);
    if (fd < 0)
        fault_errno(&op->fault);
    return fd;
}

bool file_op_append_file(struct file_op *op)
{
    struct fault *fault = &op->fault;
    if (!spend(op, op->content.size))
        return false;
    AUTO_CLOSE int fd = open_to_append(op);
    struct stat before;
    if (fd < 0 || !beneath_may_alter(fd, &before, fault))
        return false;
    if (file_write_fd(fd, buf_span(&op->content)))
        return true;
    fault_errno(fault);
    if (ftruncate(fd, before.st_size) != 0)
        fault->reason = "the write failed, and part of it may remain";
    return false;
}

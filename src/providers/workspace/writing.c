/* The file operations that write bytes, all of which count against the run's budget. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/random.h"
#include "providers/workspace/operation.h"

#define COPY_STEP (4 * MIB)
#define DRAFT_PREFIX ".hutch-"

/* A new file beside its destination, which takes the destination's name once it is complete. */
struct draft {
    int parent, fd;
    const char *destination;
    char name[32]; /* empty unless there is a file to remove */
};

static bool spend(struct operation *operation, size_t size)
{
    if ((int64_t)size > *operation->write_budget)
        return fault_set(&operation->fault, EDQUOT,
                         "the run would write more than the workspace's maxWriteBytes");
    *operation->write_budget -= (int64_t)size;
    return true;
}

static void discard_draft(struct draft *draft)
{
    if (*draft->name)
        unlinkat(draft->parent, draft->name, 0);
    close_at_scope_exit(&draft->fd);
    close_at_scope_exit(&draft->parent);
}

/* Fills in `old`, whose mode stays 0 if there is no such file. */
static bool may_replace(struct operation *operation, const struct draft *draft, struct stat *old)
{
    struct fault *fault = &operation->fault;
    if (fstatat(draft->parent, draft->destination, old, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT || fault_errno(fault);
    if (operation->exclusive)
        return fault_set(fault, EEXIST, NULL);
    /* The old file is opened only so that replacing it fails wherever writing in place would. */
    AUTO_CLOSE int fd = beneath_open_file(draft->parent, draft->destination, O_WRONLY, fault);
    return fd >= 0;
}

static bool open_draft(struct operation *operation, const char *path, mode_t mode,
                       struct draft *draft)
{
    struct fault *fault = &operation->fault;
    struct stat old = {0};
    draft->parent = beneath_open_parent(operation->root, path, &draft->destination, fault);
    if (draft->parent < 0 || !may_replace(operation, draft, &old))
        return false;

    char name[sizeof draft->name] = DRAFT_PREFIX;
    struct error unused;
    if (!random_hex(name + strlen(DRAFT_PREFIX), sizeof name - strlen(DRAFT_PREFIX), &unused))
        return fault_set(fault, EIO, NULL);
    draft->fd = openat(draft->parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode & 0777);
    if (draft->fd < 0)
        return fault_errno(fault);
    memcpy(draft->name, name, sizeof name);
    if (!old.st_mode)
        return true;
    /* Only root may give a file away. For anyone else the new file is their own. */
    if (fchown(draft->fd, old.st_uid, old.st_gid) != 0 && errno != EPERM && errno != EINVAL)
        return fault_errno(fault);
    return fchmod(draft->fd, old.st_mode & 0777) == 0 || fault_errno(fault);
}

static bool publish_draft(struct operation *operation, struct draft *draft)
{
    /* A link claims the name only if it is free, and unlike RENAME_NOREPLACE it works on NFS. */
    if (operation->exclusive)
        return linkat(draft->parent, draft->name, draft->parent, draft->destination, 0) == 0 ||
               fault_errno(&operation->fault);
    if (renameat(draft->parent, draft->name, draft->parent, draft->destination) != 0)
        return fault_errno(&operation->fault);
    *draft->name = '\0';
    return true;
}

/* A gap or an extension reads as zeros, so it counts against the budget as if it were written. */
static bool change_in_place(struct operation *operation)
{
    struct fault *fault = &operation->fault;
    AUTO_CLOSE int fd = beneath_open_file(operation->root, operation->path, O_WRONLY, fault);
    struct stat info;
    if (fd < 0 || !beneath_may_alter(fd, &info, fault))
        return false;
    bool truncates = operation->position == NO_OFFSET;
    int64_t offset = truncates ? operation->length : operation->position;
    size_t gap = offset > info.st_size ? (size_t)(offset - info.st_size) : 0;
    if (!spend(operation, gap) || !spend(operation, operation->content.size))
        return false;
    if (truncates)
        return ftruncate(fd, offset) == 0 || fault_errno(fault);
    return (lseek(fd, offset, SEEK_SET) >= 0 && file_write_fd(fd, buf_span(&operation->content))) ||
           fault_errno(fault);
}

bool operation_write_file(struct operation *operation)
{
    if (operation->position != NO_OFFSET || operation->length != NO_OFFSET)
        return change_in_place(operation);
    __attribute__((cleanup(discard_draft))) struct draft draft = {-1, -1};
    mode_t mode = operation->mode == NO_MODE ? 0666 : (mode_t)operation->mode;
    if (!open_draft(operation, operation->path, mode, &draft) ||
        !spend(operation, operation->content.size))
        return false;
    if (!file_write_fd(draft.fd, buf_span(&operation->content)))
        return fault_errno(&operation->fault);
    return publish_draft(operation, &draft);
}

static bool copy_bytes(struct operation *operation, int from, int to, size_t left)
{
    while (left && !*operation->cancelled) {
        ssize_t copied = sendfile(to, from, NULL, left < COPY_STEP ? left : COPY_STEP);
        if (copied <= 0)
            return copied == 0 || fault_errno(&operation->fault);
        left -= (size_t)copied;
    }
    return !left || fault_set(&operation->fault, ECANCELED, NULL);
}

bool operation_copy_file(struct operation *operation)
{
    AUTO_CLOSE int from =
        beneath_open_file(operation->root, operation->path, O_RDONLY, &operation->fault);
    struct stat info;
    if (from < 0 || fstat(from, &info) != 0)
        return from >= 0 && fault_errno(&operation->fault);
    __attribute__((cleanup(discard_draft))) struct draft draft = {-1, -1};
    return open_draft(operation, operation->to, info.st_mode, &draft) &&
           spend(operation, (size_t)info.st_size) &&
           copy_bytes(operation, from, draft.fd, (size_t)info.st_size) &&
           publish_draft(operation, &draft);
}

bool operation_append_file(struct operation *operation)
{
    struct fault *fault = &operation->fault;
    if (!spend(operation, operation->content.size))
        return false;
    int flags = O_WRONLY | O_APPEND | O_CREAT | (operation->exclusive ? O_EXCL : 0);
    AUTO_CLOSE int fd = beneath_open_file(operation->root, operation->path, flags, fault);
    struct stat before;
    if (fd < 0 || !beneath_may_alter(fd, &before, fault))
        return false;
    if (file_write_fd(fd, buf_span(&operation->content)))
        return true;
    fault_errno(fault);
    if (ftruncate(fd, before.st_size) != 0)
        fault->reason = "the write failed, and part of it may remain";
    return false;
}

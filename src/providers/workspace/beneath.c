#include "providers/workspace/beneath.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

int beneath_open_root(const char *folder, struct fault *fault)
{
    int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int root = open(folder, flags);
    if (root < 0 && errno == ENOENT && (mkdir(folder, 0777) == 0 || errno == EEXIST))
        root = open(folder, flags);
    if (root < 0)
        fault_errno(fault);
    return root;
}

int beneath_open(int root, const char *path, int flags, struct fault *fault)
{
    struct open_how how = {
        .flags = (unsigned)(flags | O_CLOEXEC),
        .mode = flags & O_CREAT ? 0666 : 0,
        .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
    };
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (fd < 0 && errno == ELOOP)
        fault_set(fault, ELOOP, "the path goes through a symbolic link");
    else if (fd < 0 && errno == ENOSYS)
        fault_set(fault, ENOSYS,
                  "the workspace needs openat2, which Linux has from 5.6, and which "
                  "systemd's RestrictSUIDSGID= and DynamicUser= block");
    else if (fd < 0)
        fault_errno(fault);
    return fd;
}

int beneath_open_file(int root, const char *path, int flags, struct fault *fault)
{
    AUTO_CLOSE int fd = beneath_open(root, path, flags | O_NONBLOCK | O_NOCTTY, fault);
    struct stat info;
    if (fd < 0 && fault->code != ENXIO)
        return -1;
    if (fd >= 0 && fstat(fd, &info) != 0)
        fault_errno(fault);
    else if (fd >= 0 && S_ISDIR(info.st_mode))
        fault_set(fault, EISDIR, NULL);
    else if (fd < 0 || !S_ISREG(info.st_mode))
        fault_set(fault, EINVAL, "not a regular file");
    else
        return take_fd(&fd);
    return -1;
}

int beneath_open_parent(int root, const char *path, const char **name, struct fault *fault)
{
    const char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    AUTO_FREE char *parent = span_dup(slash ? span_between(path, slash) : SPAN("."));
    if (parent)
        return beneath_open(root, parent, O_PATH | O_DIRECTORY, fault);
    fault_set(fault, ENOMEM, NULL);
    return -1;
}

bool beneath_may_alter(int fd, struct stat *info, struct fault *fault)
{
    if (fstat(fd, info) != 0)
        return fault_errno(fault);
    return S_ISDIR(info->st_mode) || info->st_nlink <= 1 ||
           fault_set(fault, EMLINK, "the file has other hard links: replace it with writeFile");
}

static int type_of(int folder, const struct dirent *entry)
{
    struct stat info;
    if (entry->d_type == DT_UNKNOWN &&
        fstatat(folder, entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0)
        return (int)IFTODT(info.st_mode);
    return entry->d_type;
}

static bool visit_entries(DIR *listing, beneath_visitor *visit, void *owner, struct fault *fault)
{
    for (int folder = dirfd(listing);;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            return errno == 0 || fault_errno(fault);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !visit(owner, folder, entry->d_name, type_of(folder, entry)))
            return false;
    }
}

bool beneath_list(int root, const char *path, beneath_visitor *visit, void *owner,
                  struct fault *fault)
{
    AUTO_CLOSE int folder = beneath_open(root, path, O_RDONLY | O_DIRECTORY, fault);
    if (folder < 0)
        return false;
    DIR *listing = fdopendir(folder);
    if (!listing)
        return fault_errno(fault);
    take_fd(&folder);
    bool complete = visit_entries(listing, visit, owner, fault);
    closedir(listing);
    return complete;
}

struct removal {
    const atomic_bool *cancelled;
    struct fault *fault;
    int depth;
};

static bool remove_entry(void *owner, int parent, const char *name, int type)
{
    (void)type;
    struct removal *removal = owner;
    if (*removal->cancelled)
        return fault_set(removal->fault, ECANCELED, NULL);
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return fault_errno(removal->fault);
    if (removal->depth == BENEATH_MAX_DEPTH)
        return fault_set(removal->fault, ENAMETOOLONG, "the folders are nested too deeply");

    removal->depth++;
    bool emptied = beneath_list(parent, name, remove_entry, removal, removal->fault);
    removal->depth--;
    return emptied && (unlinkat(parent, name, AT_REMOVEDIR) == 0 || fault_errno(removal->fault));
}

bool beneath_remove_tree(int parent, const char *name, const atomic_bool *cancelled,
                         struct fault *fault)
{
    return remove_entry(&(struct removal){cancelled, fault}, parent, name, DT_UNKNOWN);
}

#include "providers/jail/repository_lock.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "providers/jail/remount.h"
#include "providers/workspace/beneath.h"
#include "providers/workspace/paths.h"
#include "providers/workspace/repositories.h"

/*
 * git takes its config and hooks from the folder that a file `commondir` names. No mount can forbid
 * making a file, so one that names the git folder itself is there while a command runs.
 */
#define PLACEHOLDER "././\n"

#define RETRY_MICROSECONDS 2000

/*
 * To replace or remove a file, as `git config` does, undoes the mounts on it in every other jail.
 * So restricted jails and those who replace such files exclude each other. Each side locks a byte
 * of the workspace's folder, and then looks at the other's. A folder can take only shared locks.
 */
enum side {
    SIDE_RESTRICTED,
    SIDE_REPLACING,
};

struct repository_lock {
    int folder; /* holds the lock; -1 once it is released */
    struct work_thread *thread;
    struct remounts remounts;
    struct texts placeholders;
    struct texts mount_points; /* the missing files and folders that were made, outer first */

    int init_proc, init_pidfd, gate; /* of the jail, or -1 */
    int apply_error;
    struct work_item apply_item, free_item;
};

static bool set_side(int folder, enum side side, short type)
{
    return fcntl(folder, F_OFD_SETLK, &(struct flock){type, .l_start = side, .l_len = 1}) == 0;
}

static bool has_others_on(int folder, enum side side)
{
    struct flock probe = {F_WRLCK, .l_start = side, .l_len = 1};
    return fcntl(folder, F_OFD_GETLK, &probe) != 0 || probe.l_type != F_UNLCK;
}

static bool try_to_become_replacer(int folder)
{
    if (set_side(folder, SIDE_REPLACING, F_RDLCK) && !has_others_on(folder, SIDE_RESTRICTED))
        return true;
    set_side(folder, SIDE_REPLACING, F_UNLCK);
    return false;
}

/* Planning the mounts */

static bool is_placeholder(int folder, const char *path)
{
    AUTO_BUF struct buf text = {0};
    struct error unused;
    AUTO_CLOSE int fd = beneath_open_file(folder, path, O_RDONLY, &(struct fault){0});
    return fd >= 0 && file_read_fd(fd, KIB, &text, &unused) &&
           span_is(buf_span(&text), PLACEHOLDER);
}

/* Makes the file in one step, since git fails on an empty `commondir`. */
static void make_file(int folder, const char *name, struct span content)
{
    char draft[32];
    snprintf(draft, sizeof draft, "hutch-%d.tmp", gettid());
    AUTO_CLOSE int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0 && file_write_fd(fd, content))
        (void)!linkat(folder, draft, folder, name, 0);
    if (fd >= 0)
        unlinkat(folder, draft, 0);
}

/* Makes a missing file with `content`, or without that a folder. Gives its S_IFMT bits, or 0. */
static mode_t ensure_exists(struct repository_lock *lock, const char *path, struct span content)
{
    const char *name;
    struct stat info;
    AUTO_CLOSE int parent = beneath_open_parent(lock->folder, path, &name, &(struct fault){0});
    if (parent >= 0 && fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) != 0) {
        TEXTS_ADD(&lock->mount_points, path);
        if (content.data)
            make_file(parent, name, content);
        else
            mkdirat(parent, name, 0777);
    }
    return fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) == 0 ? info.st_mode & S_IFMT : 0;
}

static void add_once(struct texts *paths, struct span path)
{
    if (!texts_contain(paths, path))
        texts_add(paths, path);
}

/*
 * Only what exists can be mounted, so a missing path is made first: as a folder if it ends with a
 * slash, and else as a file with `content`. If it cannot be made, the folder above it is mounted.
 * Each folder on the way is pinned, or a copy could be put in its place.
 */
static void plan_read_only(struct repository_lock *lock, const char *path, struct span content)
{
    AUTO_BUF struct buf place = {0};
    buf_append_char(&place, '.');
    mode_t type = S_IFDIR;
    for (struct span part; type == S_IFDIR && path_next_part(&path, &part);) {
        if (place.size > 1)
            add_once(&lock->remounts.pinned, buf_span(&place));
        path_step(&place, part);
        type = ensure_exists(lock, buf_text(&place), *path ? SPAN_NONE : content);
        if (!type)
            path_step(&place, SPAN(".."));
    }
    lock->remounts.read_only.failed |= place.failed;
    add_once(&lock->remounts.read_only, buf_span(&place));
}

/* `folder` starts and ends with a slash. */
static void plan_git_folder(struct repository_lock *lock, const char *folder)
{
    AUTO_BUF struct buf pointer = {0};
    buf_printf(&pointer, ".%scommondir", folder);
    lock->remounts.read_only.failed |= pointer.failed;
    plan_read_only(lock, buf_text(&pointer) + (pointer.size > 0), SPAN(PLACEHOLDER));
    if (is_placeholder(lock->folder, buf_text(&pointer)))
        texts_add(&lock->placeholders, buf_span(&pointer));
    /* With either of these moved aside, the next command would not find the bare repository. */
    if (!path_enters_git(folder)) {
        texts_printf(&lock->remounts.pinned, ".%sobjects", folder);
        texts_printf(&lock->remounts.pinned, ".%srefs", folder);
    }
}

static bool needs_own_mount(const struct git_paths *paths, const char *path, bool spares_dot_git)
{
    for (size_t i = 0; i < paths->nested_bare_folders.count; i++)
        if (span_starts_with(span_of(path), span_of(paths->nested_bare_folders.items[i])))
            return false;
    return !(spares_dot_git && path_enters_git(path));
}

static bool plan_mounts(struct repository_lock *lock, const char *root, bool spares_dot_git,
                        const atomic_bool *cancelled, struct fault *fault)
{
    AUTO_REPOSITORIES struct repositories found = {{root}};
    const struct git_paths *paths = &found.paths;
    if (!repositories_find_all(&found, cancelled, fault))
        return false;
    for (size_t i = 0; i < paths->nested_bare_folders.count; i++)
        plan_read_only(lock, paths->nested_bare_folders.items[i], SPAN_NONE);
    for (size_t i = 0; i < paths->git_folders.count; i++)
        if (needs_own_mount(paths, paths->git_folders.items[i], spares_dot_git))
            plan_git_folder(lock, paths->git_folders.items[i]);
    for (size_t i = 0; i < paths->protected_paths.count; i++)
        if (needs_own_mount(paths, paths->protected_paths.items[i], spares_dot_git))
            plan_read_only(lock, paths->protected_paths.items[i], SPAN(""));
    return !(lock->remounts.pinned.failed || lock->remounts.read_only.failed) ||
           fault_set(fault, ENOMEM, NULL);
}

bool repository_lock_take(struct repository_lock **result, struct work_thread *thread,
                          const char *workspace_folder, enum repository_user user,
                          const atomic_bool *cancelled, struct fault *fault)
{
    struct repository_lock *lock = *result = malloc(sizeof *lock);
    if (!lock)
        return fault_set(fault, ENOMEM, NULL);
    int folder = open(workspace_folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    *lock = (struct repository_lock){folder, thread, .init_proc = -1, .init_pidfd = -1, .gate = -1};
    if (folder >= 0 && user != USER_COMMAND && try_to_become_replacer(folder))
        return user == USER_GIT || plan_mounts(lock, workspace_folder, true, cancelled, fault);
    if (folder < 0 || !set_side(folder, SIDE_RESTRICTED, F_RDLCK))
        return fault_errno(fault);
    while (has_others_on(folder, SIDE_REPLACING) && !*cancelled)
        usleep(RETRY_MICROSECONDS);
    return plan_mounts(lock, workspace_folder, false, cancelled, fault);
}

/* The jail */

static void apply(struct work_item *item)
{
    struct repository_lock *lock = CONTAINER_OF(item, struct repository_lock, apply_item);
    int cause = remounts_apply(&lock->remounts, lock->init_proc);
    if (cause == 0)
        send(lock->gate, "", 1, MSG_NOSIGNAL);
    else
        syscall(SYS_pidfd_send_signal, lock->init_pidfd, SIGKILL, NULL, 0);
    lock->apply_error = cause == ESRCH ? 0 : cause;
}

static void do_nothing(struct work_item *item)
{
    (void)item;
}

bool repository_lock_apply(struct repository_lock *lock, pid_t init, int gate)
{
    if (!lock || !lock->remounts.read_only.count)
        return false;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", init);
    if ((lock->init_pidfd = (int)syscall(SYS_pidfd_open, init, 0)) < 0 ||
        (lock->init_proc = open(path, O_PATH | O_CLOEXEC)) < 0 ||
        (lock->gate = fcntl(gate, F_DUPFD_CLOEXEC, 0)) < 0) {
        lock->apply_error = errno == ESRCH || errno == ENOENT ? 0 : errno;
        if (lock->apply_error)
            kill(init, SIGKILL);
        return true;
    }
    lock->apply_item = (struct work_item){apply, do_nothing};
    work_thread_add(lock->thread, &lock->apply_item);
    return true;
}

static void remove_placeholder(int root, const char *path)
{
    const char *name;
    AUTO_CLOSE int parent = beneath_open_parent(root, path, &name, &(struct fault){0});
    if (parent >= 0 && is_placeholder(parent, name))
        unlinkat(parent, name, 0);
}

static void remove_if_empty(int root, const char *path)
{
    const char *name;
    struct stat info;
    AUTO_CLOSE int parent = beneath_open_parent(root, path, &name, &(struct fault){0});
    if (parent >= 0 && fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        (S_ISDIR(info.st_mode) || (S_ISREG(info.st_mode) && info.st_size == 0)))
        unlinkat(parent, name, S_ISDIR(info.st_mode) ? AT_REMOVEDIR : 0);
}

/* Removes what was made for the mounts, unless another jail may have mounts on it. */
static void remove_mount_points(const struct repository_lock *lock, int folder)
{
    if (!set_side(folder, SIDE_RESTRICTED, F_UNLCK) || !try_to_become_replacer(folder))
        return;
    for (size_t i = 0; i < lock->placeholders.count; i++)
        remove_placeholder(folder, lock->placeholders.items[i]);
    /* A checkout is a replacer, and has mounts too. With both sides taken, no jail can start. */
    if (!lock->mount_points.count || !set_side(folder, SIDE_RESTRICTED, F_RDLCK) ||
        has_others_on(folder, SIDE_REPLACING))
        return;
    for (size_t i = lock->mount_points.count; i-- > 0;)
        remove_if_empty(folder, lock->mount_points.items[i]);
}

bool repository_lock_release(struct repository_lock *lock, struct fault *fault)
{
    AUTO_CLOSE int folder = take_fd(&lock->folder);
    if (folder >= 0 && lock->init_pidfd >= 0) {
        /* Until the jail's first process has ended, another could still make a `commondir`. */
        syscall(SYS_pidfd_send_signal, lock->init_pidfd, SIGKILL, NULL, 0);
        poll(&(struct pollfd){lock->init_pidfd, POLLIN}, 1, -1);
    }
    if (folder >= 0)
        remove_mount_points(lock, folder);
    return !lock->apply_error ||
           fault_set(fault, lock->apply_error,
                     "cannot protect the workspace's git repositories, which needs Linux 5.12");
}

static void release_on_thread(struct work_item *item)
{
    repository_lock_release(CONTAINER_OF(item, struct repository_lock, free_item),
                            &(struct fault){0});
}

static void destroy(struct work_item *item)
{
    struct repository_lock *lock = CONTAINER_OF(item, struct repository_lock, free_item);
    close_at_scope_exit(&lock->init_proc);
    close_at_scope_exit(&lock->init_pidfd);
    close_at_scope_exit(&lock->gate);
    texts_free(&lock->remounts.pinned);
    texts_free(&lock->remounts.read_only);
    texts_free(&lock->placeholders);
    texts_free(&lock->mount_points);
    free(lock);
}

void repository_lock_free(struct repository_lock *lock)
{
    if (!lock)
        return;
    lock->free_item = (struct work_item){release_on_thread, destroy};
    work_thread_add(lock->thread, &lock->free_item);
}

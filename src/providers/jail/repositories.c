#include "providers/jail/repositories.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "providers/jail/remount.h"
#include "providers/workspace/beneath.h"

/*
 * git takes its config and hooks from the folder that a file `commondir` names. No mount can forbid
 * making a file, so one that names the git folder itself is there while a command runs.
 */
#define PLACEHOLDER "././\n"

enum {
    MAX_MOUNTS = 8192,
    RETRY_MICROSECONDS = 2000,
};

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
    struct remounts remounts;
    struct texts placeholders;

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

/* Finding the repositories */

struct walk {
    struct repository_lock *lock;
    const atomic_bool *cancelled;
    struct buf path; /* of the folder being listed: empty, or with a final slash */
    int depth;
    bool is_in_git;  /* below a `.git` */
    bool is_git_dir; /* the folder being listed has a repository's config or `commondir` */
};

static void add_path(struct texts *paths, const struct walk *walk, const char *name)
{
    texts_printf(paths, "%s%s", buf_text(&walk->path), name);
}

static bool read_small_file(int folder, const char *name, struct buf *text)
{
    struct error error;
    AUTO_CLOSE int fd = beneath_open_file(folder, name, O_RDONLY, &(struct fault){0});
    return fd >= 0 && file_read_fd(fd, MIB, text, &error);
}

static bool is_placeholder(int folder, const char *path)
{
    AUTO_BUF struct buf text = {0};
    return read_small_file(folder, path, &text) && span_is(buf_span(&text), PLACEHOLDER);
}

static bool has_type(int folder, const char *name, mode_t type)
{
    struct stat info;
    return fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
           (info.st_mode & S_IFMT) == type;
}

/* Makes the file if it is missing, in one step, since git fails on an empty `commondir`. */
static bool ensure_file(int folder, const char *name, struct span content)
{
    if (has_type(folder, name, S_IFREG))
        return true;
    char draft[32];
    snprintf(draft, sizeof draft, "hutch-%d.tmp", gettid());
    AUTO_CLOSE int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0 && file_write_fd(fd, content))
        (void)!linkat(folder, draft, folder, name, 0);
    if (fd >= 0)
        unlinkat(folder, draft, 0);
    return has_type(folder, name, S_IFREG);
}

/* False if something in it cannot be mounted over, as when `hooks` is a link. */
static bool restrict_git_dir(struct walk *walk, int folder)
{
    struct texts *read_only = &walk->lock->remounts.read_only;
    if (!ensure_file(folder, "commondir", SPAN(PLACEHOLDER)))
        return false;
    add_path(read_only, walk, "commondir");
    /* A linked working tree's git folder has only `config.worktree` of its own. */
    bool needs_worktree_config = true;
    if (is_placeholder(folder, "commondir")) {
        AUTO_BUF struct buf config = {0};
        add_path(&walk->lock->placeholders, walk, "commondir");
        mkdirat(folder, "hooks", 0777);
        if (!has_type(folder, "hooks", S_IFDIR) || !ensure_file(folder, "config", SPAN("")) ||
            !read_small_file(folder, "config", &config))
            return false;
        add_path(read_only, walk, "hooks");
        add_path(read_only, walk, "config");
        needs_worktree_config = strcasestr(buf_text(&config), "worktreeConfig");
    }
    if (needs_worktree_config)
        add_path(read_only, walk, "config.worktree");
    return !needs_worktree_config || ensure_file(folder, "config.worktree", SPAN(""));
}

static bool visit(void *owner, int parent, const char *name, int type);

static bool search_folder(struct walk *outer, int parent, const char *name, bool is_dot_git)
{
    struct fault fault;
    AUTO_CLOSE int folder = beneath_open(parent, name, O_PATH | O_DIRECTORY, &fault);
    if (folder < 0)
        return fault.code == ENOENT;
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, "%s%s/", buf_text(&outer->path), name);
    struct walk walk = {outer->lock, outer->cancelled, path, outer->depth + 1,
                        outer->is_in_git || is_dot_git};
    walk.is_git_dir = is_dot_git || (walk.is_in_git && (has_type(folder, "config", S_IFREG) ||
                                                        has_type(folder, "commondir", S_IFREG)));
    return !path.failed && path.size < PATH_MAX - NAME_MAX - 32 &&
           walk.depth <= BENEATH_MAX_DEPTH &&
           (!walk.is_git_dir || restrict_git_dir(&walk, folder)) &&
           (beneath_list(folder, ".", visit, &walk, &fault) || fault.code == ENOENT);
}

static bool visit(void *owner, int parent, const char *name, int type)
{
    struct walk *walk = owner;
    struct remounts *remounts = &walk->lock->remounts;
    bool is_dot_git = strcmp(name, ".git") == 0;
    if (is_dot_git && type == DT_REG) /* it names the git folder of a submodule or a working tree */
        add_path(&remounts->read_only, walk, name);
    if (type != DT_DIR || (walk->is_git_dir && !is_one_of(span_of(name), "modules worktrees")) ||
        *walk->cancelled || remounts->read_only.count > MAX_MOUNTS)
        return true;

    /* Each folder on the way to a repository is pinned, or a copy could be put in its place. */
    size_t found_before = remounts->read_only.count, pinned_before = remounts->pinned.count;
    add_path(&remounts->pinned, walk, name);
    /* A folder that cannot be searched may hide a repository. */
    if (!search_folder(walk, parent, name, is_dot_git))
        add_path(&remounts->read_only, walk, name);
    if (remounts->read_only.count == found_before && remounts->pinned.count > pinned_before)
        free(take_pointer(&remounts->pinned.items[--remounts->pinned.count]));
    return true;
}

static bool find_repositories(struct repository_lock *lock, const atomic_bool *cancelled,
                              struct fault *fault)
{
    const struct remounts *remounts = &lock->remounts;
    if (!beneath_list(lock->folder, ".", visit, &(struct walk){lock, cancelled}, fault))
        return false;
    if (remounts->pinned.failed || remounts->read_only.failed)
        return fault_set(fault, ENOMEM, NULL);
    return remounts->pinned.count + remounts->read_only.count <= MAX_MOUNTS ||
           fault_set(fault, EMFILE, "the workspace has too many git repositories to protect");
}

bool repository_lock_take(struct repository_lock **result, const char *workspace_folder,
                          enum repository_user user, const atomic_bool *cancelled,
                          struct fault *fault)
{
    struct repository_lock *lock = *result = malloc(sizeof *lock);
    if (!lock)
        return fault_set(fault, ENOMEM, NULL);
    int folder = open(workspace_folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    *lock = (struct repository_lock){folder, .init_proc = -1, .init_pidfd = -1, .gate = -1};
    if (folder >= 0 && user == USER_GIT && try_to_become_replacer(folder))
        return true;
    if (folder < 0 || !set_side(folder, SIDE_RESTRICTED, F_RDLCK))
        return fault_errno(fault);
    while (has_others_on(folder, SIDE_REPLACING) && !*cancelled)
        usleep(RETRY_MICROSECONDS);
    return find_repositories(lock, cancelled, fault);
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

bool repository_lock_apply(struct repository_lock *lock, struct work_thread *thread, pid_t init,
                           int gate)
{
    if (!lock->remounts.read_only.count)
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
    work_thread_add(thread, &lock->apply_item);
    return true;
}

static void remove_placeholder(int root, const char *path)
{
    const char *name;
    AUTO_CLOSE int parent = beneath_open_parent(root, path, &name, &(struct fault){0});
    if (parent >= 0 && is_placeholder(parent, name))
        unlinkat(parent, name, 0);
}

bool repository_lock_release(struct repository_lock *lock, struct fault *fault)
{
    AUTO_CLOSE int folder = take_fd(&lock->folder);
    if (folder >= 0 && lock->init_pidfd >= 0) {
        /* The first process ends last. Until then, another could yet make a `commondir`. */
        syscall(SYS_pidfd_send_signal, lock->init_pidfd, SIGKILL, NULL, 0);
        poll(&(struct pollfd){lock->init_pidfd, POLLIN}, 1, -1);
    }
    if (folder >= 0 && set_side(folder, SIDE_RESTRICTED, F_UNLCK) && try_to_become_replacer(folder))
        for (size_t i = 0; i < lock->placeholders.count; i++)
            remove_placeholder(folder, lock->placeholders.items[i]);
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
    free(lock);
}

void repository_lock_free(struct repository_lock *lock, struct work_thread *thread)
{
    if (!lock)
        return;
    lock->free_item = (struct work_item){release_on_thread, destroy};
    work_thread_add(thread, &lock->free_item);
}

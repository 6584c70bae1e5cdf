#include "providers/jail/remount.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "providers/jail/usage.h"
#include "providers/workspace/beneath.h"
#include "providers/workspace/paths.h"

#define POLL_MICROSECONDS 200
#define MAX_SETUP_MS 30000

struct target {
    int user_namespace, mount_namespace, workspace;
};

static bool mount_on_itself(int workspace, const char *path, bool is_read_only)
{
    struct fault fault;
    AUTO_CLOSE int place = beneath_open(workspace, path, O_PATH | O_NOFOLLOW, &fault);
    if (place < 0)
        return fault.code == ENOENT;
    unsigned whole_tree = AT_EMPTY_PATH | AT_RECURSIVE;
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    AUTO_CLOSE int copy = (int)syscall(SYS_open_tree, place, "", whole_tree | OPEN_TREE_CLONE);
    return copy >= 0 &&
           (!is_read_only ||
            syscall(SYS_mount_setattr, copy, "", whole_tree, &read_only, sizeof read_only) == 0) &&
           syscall(SYS_move_mount, copy, "", place, "",
                   MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

/* Runs in a child that shares our memory, so it makes only system calls. */
static bool enter_and_mount(const struct remounts *remounts, const struct target *target)
{
    bool is_done = setns(target->user_namespace, CLONE_NEWUSER) == 0 &&
                   setns(target->mount_namespace, CLONE_NEWNS) == 0;
    for (size_t i = 0; is_done && i < remounts->pinned.count; i++)
        is_done = mount_on_itself(target->workspace, remounts->pinned.items[i], false);
    for (size_t i = 0; is_done && i < remounts->read_only.count; i++)
        is_done = mount_on_itself(target->workspace, remounts->read_only.items[i], true);
    return is_done;
}

/* A process with threads cannot enter a user namespace. No handler runs: signals are blocked. */
__attribute__((noinline)) static int mount_from_child(const struct remounts *remounts,
                                                      const struct target *target)
{
    volatile int cause = ECHILD;
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0) {
        cause =
            enter_and_mount(remounts, target) ? 0 : errno; /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(0);
    }
    if (pid < 0)
        return errno;
    waitpid(pid, NULL, 0);
    return cause;
}

/* Waits until bubblewrap has moved the process into the jail. Sets errno if it does not. */
static bool await_new_root(int init_proc)
{
    for (double end = clock_steady_ms() + MAX_SETUP_MS; clock_steady_ms() < end;) {
        AUTO_CLOSE int root = openat(init_proc, "root", O_PATH | O_CLOEXEC);
        if (root < 0 && errno != EACCES) /* EACCES passes once its user namespace is set up */
            return false;
        AUTO_CLOSE int proc = root < 0 ? -1 : openat(root, "proc", O_PATH | O_CLOEXEC);
        if (jail_has_own_proc(proc))
            return true;
        usleep(POLL_MICROSECONDS);
    }
    errno = ETIMEDOUT;
    return false;
}

int remounts_apply(const struct remounts *remounts, int init_proc)
{
    AUTO_CLOSE int workspace =
        await_new_root(init_proc) ? openat(init_proc, "root" GUEST_ROOT, O_PATH | O_CLOEXEC) : -1;
    AUTO_CLOSE int mounts = workspace < 0 ? -1 : openat(init_proc, "ns/mnt", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int users = mounts < 0 ? -1 : ioctl(mounts, NS_GET_USERNS);
    if (users < 0)
        return errno == ENOENT ? ESRCH : errno;
    return mount_from_child(remounts, &(struct target){users, mounts, workspace});
}

#include "worker/isolate.h"

#include <errno.h>
#include <linux/landlock.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "base/attributes.h"

static bool enter_namespaces(void)
{
    return unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) == 0;
}

static bool enter_empty_root(void)
{
    /* Any folder will do as the mount point, and every system has this one. */
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("none", "/dev", "tmpfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) != 0 ||
        chdir("/dev") != 0)
        return false;
    /* Pivoting also lets go of the old mounts, but is refused where the root is an initramfs. */
    if (syscall(SYS_pivot_root, ".", ".") == 0)
        return umount2(".", MNT_DETACH) == 0 && chdir("/") == 0;
    return chroot(".") == 0;
}

/* A ruleset that handles every right which this kernel knows, and grants none. */
static bool enter_landlock(void)
{
    /* How many file rights each version of Landlock has. */
    static const unsigned file_rights[] = {0, 13, 14, 15, 15, 16};
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 0)
        return false;
    size_t known =
        (size_t)version < COUNT_OF(file_rights) ? (size_t)version : COUNT_OF(file_rights) - 1;

    /* The kernel's struct, which older headers have only in part. */
    struct {
        uint64_t files, network, scopes;
    } handled = {
        .files = ((uint64_t)1 << file_rights[known]) - 1,
        .network = version >= 4 ? 3 : 0, /* TCP bind and connect */
        .scopes = version >= 6 ? 3 : 0,  /* abstract sockets, and signals to outsiders */
    };
    AUTO_CLOSE int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    return ruleset >= 0 && syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

void isolate(struct isolation *isolation)
{
    isolation->namespaces = enter_namespaces() ? 0 : errno;
    if (isolation->namespaces)
        isolation->empty_root = isolation->namespaces;
    else
        isolation->empty_root = enter_empty_root() ? 0 : errno;
    isolation->landlock = enter_landlock() ? 0 : errno;
}

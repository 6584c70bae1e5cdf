#include "worker/confine.h"

#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/descriptors.h"

#define NOBODY 65534
/* Enough for as deep a recursion as Node allows. */
#define STACK_BYTES (20 * MIB)
/* Address space that is mapped ahead of use: the arena's open chunk, and malloc's. */
#define SLACK_BYTES (4 * MIB)

/* Lowers both limits. Raising the hard one again takes a capability that no worker has. */
static bool lower_limit(int resource, rlim_t most)
{
    struct rlimit limit = {most, most};
    if (setrlimit((__rlimit_resource_t)resource, &limit) == 0)
        return true;
    /* A lower limit that the process inherited is kept. */
    return getrlimit((__rlimit_resource_t)resource, &limit) == 0 && limit.rlim_max <= most;
}

static bool leave_root(void)
{
    uid_t real, effective, saved;
    if (getresuid(&real, &effective, &saved) != 0)
        return false;
    if (real != 0 && effective != 0 && saved != 0)
        return true;
    return setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
           setresuid(NOBODY, NOBODY, NOBODY) == 0;
}

static bool drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capset, &header, none) == 0;
}

static bool die_with(pid_t supervisor)
{
    /* The check covers a supervisor that died before the signal was asked for. */
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == supervisor;
}

bool confine_zygote(struct confinement *confinement, struct error *error)
{
    *confinement = (struct confinement){.supervisor = getppid()};
    if (!filter_compile(&confinement->filter, error))
        return false;
    if (!leave_root())
        return error_errno(error, "cannot change from root to user %d", NOBODY);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return error_errno(error, "cannot set no_new_privs");

    /* After leaving root, so that nobody owns the namespaces; Landlock then forbids mounting. */
    isolate(&confinement->isolation);
    if (!drop_capabilities())
        return error_errno(error, "cannot drop capabilities");

    if (!lower_limit(RLIMIT_CORE, 0) || !lower_limit(RLIMIT_MEMLOCK, 0) ||
        !lower_limit(RLIMIT_MSGQUEUE, 0) || !lower_limit(RLIMIT_STACK, STACK_BYTES))
        return error_errno(error, "cannot set resource limits");

    /* Last, because each change of credentials resets both. */
    if (prctl(PR_SET_DUMPABLE, 0) != 0 || !die_with(confinement->supervisor))
        return error_errno(error, "cannot tie the zygote to the supervisor");
    return true;
}

bool confine_worker_unfiltered(const struct confinement *confinement, int channel,
                               struct error *error)
{
    if (dup2(channel, WORKER_FD) < 0 || !descriptors_close_from(WORKER_FD + 1))
        return error_errno(error, "cannot close the zygote's descriptors");
    for (int fd = 0; fd < WORKER_FD; fd++)
        close(fd);
    if (!die_with(confinement->supervisor))
        return error_errno(error, "cannot tie a worker to the supervisor");
    if (!lower_limit(RLIMIT_NPROC, 0) || !lower_limit(RLIMIT_NOFILE, 0) ||
        !lower_limit(RLIMIT_FSIZE, 0))
        return error_errno(error, "cannot set resource limits");
    return true;
}

bool confine_worker(const struct confinement *confinement, int channel, struct error *error)
{
    /* The filter goes on last, since it forbids the calls that the other steps make. */
    return confine_worker_unfiltered(confinement, channel, error) &&
           filter_install(&confinement->filter, error);
}

bool confine_run(const struct worker_setup *setup, size_t mapped, struct error *error)
{
    if (!lower_limit(RLIMIT_AS, mapped + STACK_BYTES + SLACK_BYTES + setup->memory_bytes) ||
        (setup->cpu_seconds && !lower_limit(RLIMIT_CPU, setup->cpu_seconds)))
        return error_errno(error, "cannot set the run's limits");
    return true;
}

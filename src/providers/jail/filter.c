#include "providers/jail/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

/* The same on every architecture, and newer than some libseccomps. */
#define FCHMODAT2 452

/*
 * A jail runs any program, so this lists what is refused. These reach past the namespaces (the
 * keyring), are much of the kernel's attack surface, or keep their flags where no filter can look.
 * ENOSYS makes libraries fall back to older calls.
 */
static const int absent_calls[] = {
    SCMP_SYS(add_key),
    SCMP_SYS(keyctl),
    SCMP_SYS(request_key),
    SCMP_SYS(bpf),
    SCMP_SYS(perf_event_open),
    SCMP_SYS(userfaultfd),
    SCMP_SYS(io_uring_setup),
    SCMP_SYS(syslog),
    SCMP_SYS(clone3),
    SCMP_SYS(openat2),
    FCHMODAT2,
};

/* A set-user-ID file in the workspace would hand its owner's rights to the host's other users. */
static const struct {
    int call;
    unsigned mode_at;
    bool is_chmod;
} mode_calls[] = {
    {SCMP_SYS(chmod), 1, true}, {SCMP_SYS(fchmod), 1, true}, {SCMP_SYS(fchmodat), 2, true},
    {SCMP_SYS(creat), 1},       {SCMP_SYS(open), 2},         {SCMP_SYS(openat), 3},
    {SCMP_SYS(mknod), 1},       {SCMP_SYS(mknodat), 2},
};

static bool refuse_bit(scmp_filter_ctx filter, int call, unsigned argument, scmp_datum_t bit)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 1,
                            SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, bit, bit)) == 0;
}

/* open and openat read their mode only if the flags before it create a file. */
static bool refuse_mode(scmp_filter_ctx filter, int call, unsigned mode_at, scmp_datum_t bit)
{
    if (call != SCMP_SYS(open) && call != SCMP_SYS(openat))
        return refuse_bit(filter, call, mode_at, bit);
    static const scmp_datum_t creating[] = {O_CREAT, O_TMPFILE};
    for (size_t i = 0; i < COUNT_OF(creating); i++)
        if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 2,
                             SCMP_CMP(mode_at - 1, SCMP_CMP_MASKED_EQ, creating[i], creating[i]),
                             SCMP_CMP(mode_at, SCMP_CMP_MASKED_EQ, bit, bit)) != 0)
            return false;
    return true;
}

static bool add_rules(scmp_filter_ctx filter, bool allows_setgid)
{
    for (size_t i = 0; i < COUNT_OF(absent_calls); i++)
        if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), absent_calls[i], 0) != 0)
            return false;
    for (size_t i = 0; i < COUNT_OF(mode_calls); i++)
        if (!refuse_mode(filter, mode_calls[i].call, mode_calls[i].mode_at, S_ISUID) ||
            (!(allows_setgid && mode_calls[i].is_chmod) &&
             !refuse_mode(filter, mode_calls[i].call, mode_calls[i].mode_at, S_ISGID)))
            return false;
    /* fallocate takes disk space that jail_usage cannot count. Programs fall back to writing. */
    if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(EOPNOTSUPP), SCMP_SYS(fallocate), 0) != 0)
        return false;
    /* A user namespace of its own would give a command the right to mount. */
    return refuse_bit(filter, SCMP_SYS(unshare), 0, CLONE_NEWUSER) &&
           refuse_bit(filter, SCMP_SYS(clone), 0, CLONE_NEWUSER);
}

bool filter_compile(struct buf *program, bool allows_setgid, struct error *error)
{
    AUTO_CLOSE int file = memfd_create("filter", MFD_CLOEXEC);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool compiled = file >= 0 && filter && add_rules(filter, allows_setgid) &&
                    seccomp_export_bpf(filter, file) == 0 && lseek(file, 0, SEEK_SET) == 0;
    seccomp_release(filter);
    if (!compiled)
        return error_set(error, "cannot compile the jail's system call filter");
    return file_read_fd(file, MIB, program, error);
}

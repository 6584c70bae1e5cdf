#include "worker/filter.h"

#include <errno.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#include "wire/worker.h"

#define IS(index, value)                 \
    {                                    \
        (index), SCMP_CMP_EQ, (value), 0 \
    }

/* A call is allowed if all the conditions of any one of its rows hold. */
static const struct rule {
    int call;
    struct scmp_arg_cmp conditions[3];
} rules[] = {
    /* The channel. */
    {SCMP_SYS(read), {IS(0, WORKER_FD)}},
    {SCMP_SYS(write), {IS(0, WORKER_FD)}},
    {SCMP_SYS(pselect6), {IS(0, WORKER_FD + 1)}},

    /* Private memory that is never executable, at addresses of the kernel's choosing. */
    {SCMP_SYS(mmap), {IS(0, 0), IS(2, PROT_READ | PROT_WRITE), IS(3, MAP_PRIVATE | MAP_ANONYMOUS)}},
    {SCMP_SYS(mremap), {IS(3, MREMAP_MAYMOVE)}},
    {SCMP_SYS(munmap)},
    {SCMP_SYS(brk)},
    {SCMP_SYS(madvise), {IS(2, MADV_HUGEPAGE)}},

    /* Clocks, but not those of other processes. */
    {SCMP_SYS(clock_gettime), {IS(0, CLOCK_REALTIME)}},
    {SCMP_SYS(clock_gettime), {IS(0, CLOCK_MONOTONIC)}},
    {SCMP_SYS(clock_gettime), {IS(0, CLOCK_PROCESS_CPUTIME_ID)}},

    /* Its own limits, which it can only lower. */
    {SCMP_SYS(prlimit64), {IS(0, 0)}},
    /* libc's run-once helper wakes waiters even where there is one thread. */
    {SCMP_SYS(futex), {IS(1, FUTEX_WAKE_PRIVATE)}},
    {SCMP_SYS(sched_yield)},
    {SCMP_SYS(exit_group)},
};

/* Returns a negative errno, as libseccomp does. */
static int add_rules(scmp_filter_ctx context)
{
    /* Calls by another ABI, such as x32 or i386, have other numbers. */
    int status = seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
    for (const struct rule *rule = rules; status == 0 && rule < rules + COUNT_OF(rules); rule++) {
        unsigned count = 0;
        while (count < COUNT_OF(rule->conditions) && rule->conditions[count].op)
            count++;
        status =
            seccomp_rule_add_array(context, SCMP_ACT_ALLOW, rule->call, count, rule->conditions);
    }
    return status;
}

/*
 * A harmless load of an argument, to go first. To learn which calls are always allowed, the kernel
 * runs a new filter for every system call until it meets one: a tenth of the cost of a worker.
 */
static const struct sock_filter opening =
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args));

static int export_program(scmp_filter_ctx context, struct filter *filter)
{
    int ends[2];
    if (pipe(ends) != 0)
        return -errno;
    int status = seccomp_export_bpf(context, ends[1]);
    close(ends[1]);
    size_t room = sizeof filter->program - sizeof opening;
    ssize_t size = read(ends[0], filter->program + 1, room);
    close(ends[0]);
    if (status != 0)
        return status;
    if (size <= 0 || (size_t)size == room)
        return -E2BIG;
    filter->program[0] = opening;
    filter->length = (unsigned short)(1 + (size_t)size / sizeof opening);
    return 0;
}

bool filter_compile(struct filter *filter, struct error *error)
{
    scmp_filter_ctx context = seccomp_init(SCMP_ACT_KILL_PROCESS);
    if (!context)
        return error_set(error, "this kernel has no seccomp filters, which hutch needs");
    int status = add_rules(context);
    if (status == 0)
        status = export_program(context, filter);
    seccomp_release(context);
    errno = -status;
    return status == 0 || error_errno(error, "cannot compile the seccomp filter");
}

bool filter_install(const struct filter *filter, struct error *error)
{
    struct sock_fprog program = {filter->length, (struct sock_filter *)filter->program};
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0 ||
           error_errno(error, "cannot install the seccomp filter");
}

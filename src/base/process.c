#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/spawn.h"
#include "base/watch.h"

struct process {
    pid_t pid;
    bool leads_group;
    struct watch *pidfd; /* NULL once it is reaped */
    process_callback *on_exit;
    void *owner;
    bool abandoned; /* the owner has called process_free, so the exit frees the record */
};

void process_signal(const struct process *process, int signal)
{
    if (!process->pidfd)
        return;
    /* Signal 0 proves that the pid, and so the group's id, has not been reused. */
    int pidfd = watch_fd(process->pidfd);
    if (syscall(SYS_pidfd_send_signal, pidfd, process->leads_group ? 0 : signal, NULL, 0) == 0 &&
        process->leads_group)
        kill(-process->pid, signal);
}

static struct process_exit reap(int pidfd)
{
    siginfo_t info = {0};
    if (waitid(P_PIDFD, (id_t)pidfd, &info, WEXITED | WNOHANG) != 0 || info.si_pid == 0)
        return (struct process_exit){.code = -1};
    if (info.si_code == CLD_EXITED)
        return (struct process_exit){.code = info.si_status};
    return (struct process_exit){.code = -1, .signal = info.si_status};
}

static void on_ended(void *owner, int events)
{
    (void)events;
    struct process *process = owner;
    if (process->leads_group)
        process_signal(process, SIGKILL);
    struct process_exit ending = reap(watch_fd(process->pidfd));
    watch_free(process->pidfd);
    process->pidfd = NULL;
    if (process->abandoned)
        free(process);
    else if (process->on_exit)
        process->on_exit(process->owner, ending);
}

struct process *process_adopt(uv_loop_t *loop, pid_t pid, int pidfd, process_callback *on_exit,
                              void *owner, struct error *error)
{
    struct process *process = malloc(sizeof *process);
    if (process) {
        *process = (struct process){.pid = pid, .on_exit = on_exit, .owner = owner};
        process->pidfd = watch_new(loop, pidfd, on_ended, process, error);
    } else {
        error_no_memory(error);
        close(pidfd);
    }
    if (!process || !process->pidfd) {
        spawn_abort(pid);
        free(process);
        return NULL;
    }
    watch_for(process->pidfd, UV_READABLE);
    return process;
}

struct process *process_spawn(uv_loop_t *loop, const struct process_options *options,
                              process_callback *on_exit, void *owner, struct error *error)
{
    pid_t pid = spawn(options, error);
    if (pid < 0)
        return NULL;
    int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (pidfd < 0) {
        error_errno(error, "cannot watch %s (pidfd_open)", options->argv[0]);
        spawn_abort(pid);
        return NULL;
    }
    struct process *process = process_adopt(loop, pid, pidfd, on_exit, owner, error);
    if (process)
        process->leads_group = !options->spares_group;
    return process;
}

void process_free(struct process *process)
{
    if (process && process->pidfd) {
        process_signal(process, SIGKILL);
        process->abandoned = true;
    } else {
        free(process);
    }
}

pid_t process_id(const struct process *process)
{
    return process->pid;
}

const char *process_describe_exit(struct process_exit ending, char text[static 64])
{
    const char *name = ending.signal ? sigabbrev_np(ending.signal) : NULL;
    if (name)
        snprintf(text, 64, "was killed by SIG%s", name);
    else if (ending.code >= 0)
        snprintf(text, 64, "exited with status %d", ending.code);
    else
        snprintf(text, 64, "ended");
    return text;
}

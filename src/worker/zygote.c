#include "worker/zygote.h"

#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/descriptors.h"
#include "worker/confine.h"
#include "worker/engine.h"
#include "worker/image.h"
#include "worker/pages.h"
#include "worker/serve.h"

/* From the linker. */
extern const char __executable_start[], _end[];

static bool send_worker(pid_t pid, int channel, int pidfd)
{
    int fds[] = {channel, pidfd};
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof fds)];
    } control = {0};
    control.header.cmsg_len = CMSG_LEN(sizeof fds);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&control.header), fds, sizeof fds);

    struct zygote_answer answer = {.pid = pid};
    struct msghdr message = {
        .msg_iov = &(struct iovec){&answer, sizeof answer},
        .msg_iovlen = 1,
        .msg_control = &control,
        .msg_controllen = sizeof control,
    };
    return sendmsg(WORKER_FD, &message, MSG_NOSIGNAL) > 0;
}

static void send_problem(pid_t stray, const struct error *error)
{
    struct zygote_answer answer = {.pid = stray};
    snprintf(answer.problem, sizeof answer.problem, "%s", error->message);
    send(WORKER_FD, &answer, sizeof answer, MSG_NOSIGNAL);
}

/*
 * The worker becomes the supervisor's child, not ours. So the supervisor learns how it ended, and
 * a zygote can die or retire while its workers run on. `stray` is one that was not handed over.
 */
static bool fork_worker(const struct confinement *confinement, struct zygote_request request,
                        pid_t *stray, struct error *error)
{
    int ends[2], new_pidfd = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return error_errno(error, "cannot make a worker's channel");
    AUTO_CLOSE int supervisor_end = ends[0];
    AUTO_CLOSE int worker_end = ends[1];

    long pid = syscall(SYS_clone, CLONE_PARENT | CLONE_PIDFD | SIGCHLD, NULL, &new_pidfd, NULL, 0);
    if (pid == 0) {
        /* Only the worker's priority is lowered, so that busy guests do not delay the next fork. */
        if (request.niceness)
            setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + request.niceness);
        serve_as_worker(confinement, worker_end, !request.is_rushed);
    }
    if (pid < 0)
        return error_errno(error, "cannot fork a worker");
    AUTO_CLOSE int pidfd = new_pidfd;
    if (send_worker((pid_t)pid, supervisor_end, pidfd))
        return true;
    *stray = (pid_t)pid;
    return error_errno(error, "cannot hand over a worker");
}

static bool prepare(enum flavor flavor, struct confinement *confinement, struct error *error)
{
    if (!descriptors_close_from(WORKER_FD + 1))
        return error_errno(error, "cannot close inherited descriptors");
    /* Without TZ, libc opens /etc/localtime at the first use of local time. */
    if (clearenv() != 0 || setenv("TZ", "UTC0", 1) != 0)
        return error_no_memory(error);
    tzset();
    pages_merge_program();
    if (!confine_zygote(confinement, error) || !engine_boot(flavor, error))
        return false;
    struct mallinfo2 heap = mallinfo2();
    confinement->mapped_bytes =
        (uintptr_t)_end - (uintptr_t)__executable_start + heap.arena + heap.hblkhd;
    return true;
}

int zygote_main(enum flavor flavor, bool keeps_image)
{
    struct error error;
    struct confinement confinement;
    bool prepared = prepare(flavor, &confinement, &error) && (!keeps_image || image_take(&error));
    /* An unprepared zygote still answers, so that its problem reaches whoever asks. */
    for (struct zygote_request request;
         read(WORKER_FD, &request, sizeof request) == sizeof request;) {
        pid_t stray = -1;
        if (!prepared || !fork_worker(&confinement, request, &stray, &error))
            send_problem(stray, &error);
    }
    return prepared ? 0 : 1;
}

#include "pool/zygote.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/process.h"
#include "base/spawn.h"
#include "base/watch.h"

struct zygote {
    uv_loop_t *loop;
    struct process *process;
    struct watch *control;
    size_t requested, answered;
    struct buf announced; /* the pid_t of each worker that it has handed over */
    bool has_ended;
    const struct zygote_handler *handler;
    void *owner;
};

/* As recvmsg. A descriptor that did not come stays -1. */
static ssize_t receive(int control, struct zygote_answer *answer, int fds[static 2])
{
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(2 * sizeof(int))];
    } extra;
    struct msghdr message = {
        .msg_iov = &(struct iovec){answer, sizeof *answer},
        .msg_iovlen = 1,
        .msg_control = &extra,
        .msg_controllen = sizeof extra,
    };
    ssize_t size = recvmsg(control, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
    const struct cmsghdr *header = size > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (header && header->cmsg_type == SCM_RIGHTS)
        memcpy(fds, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
    return size;
}

static void on_answer(void *owner, int events)
{
    (void)events;
    struct zygote *zygote = owner;
    struct zygote_answer answer;
    int fds[2] = {-1, -1};
    ssize_t size = receive(watch_fd(zygote->control), &answer, fds);
    AUTO_CLOSE int channel = fds[0];
    AUTO_CLOSE int pidfd = fds[1];
    /* ECONNRESET is reported first, even if answers are still queued behind it. */
    if (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET))
        return;

    if (size != sizeof answer) {
        zygote->has_ended = true;
        zygote->handler->on_failure(zygote->owner, "the zygote died");
    } else if (answer.pid <= 0 || pidfd < 0) {
        if (answer.pid > 0)
            spawn_abort(answer.pid);
        answer.problem[sizeof answer.problem - 1] = '\0';
        zygote->handler->on_failure(zygote->owner,
                                    *answer.problem ? answer.problem : "too many open files");
    } else {
        zygote->answered++;
        buf_append_bytes(&zygote->announced, &answer.pid, sizeof(pid_t));
        zygote->handler->on_worker(zygote->owner, answer.pid, take_fd(&channel), take_fd(&pidfd));
    }
}

static void discard_worker(void *owner, pid_t pid, int channel, int pidfd)
{
    struct zygote *zygote = owner;
    struct error ignored;
    close(channel);
    process_free(process_adopt(zygote->loop, pid, pidfd, NULL, NULL, &ignored));
}

static bool was_announced(const struct zygote *zygote, pid_t pid)
{
    const pid_t *pids = (const void *)zygote->announced.data;
    for (size_t i = 0; i < zygote->answered; i++)
        if (pids[i] == pid)
            return true;
    return false;
}

/*
 * A zygote that is killed between a fork and its answer leaves us a child that we were never told
 * of, which would stay a zombie. It is in the zygote's process group, as all its workers are.
 */
static void reap_strays(const struct zygote *zygote)
{
    struct error ignored;
    AUTO_BUF struct buf children = {0};
    if (zygote->announced.failed ||
        !file_read("/proc/thread-self/children", MIB, &children, &ignored))
        return;
    pid_t group = process_id(zygote->process), child;
    for (char *at = children.data; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
        if (child != group && getpgid(child) == group && !was_announced(zygote, child))
            spawn_abort(child);
}

static void finish_closing(void *owner, const char *why)
{
    (void)why;
    struct zygote *zygote = owner;
    if (!zygote->has_ended)
        return;
    watch_free(zygote->control); /* first, since looking for strays takes a descriptor */
    if (zygote_open_requests(zygote))
        reap_strays(zygote);
    process_free(zygote->process);
    buf_free(&zygote->announced);
    free(zygote);
}

static const struct zygote_handler closing_handler = {discard_worker, finish_closing};

struct zygote *zygote_open(uv_loop_t *loop, const struct zygote_launch *launch,
                           const struct zygote_handler *handler, void *owner, struct error *error)
{
    int ends[2];
    AUTO_FREE struct zygote *zygote = malloc(sizeof *zygote);
    if (!zygote || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_errno(error, "cannot start a zygote");
        return NULL;
    }
    AUTO_CLOSE int their_end = ends[1];
    *zygote = (struct zygote){.loop = loop, .handler = handler, .owner = owner};
    zygote->control = watch_new(loop, ends[0], on_answer, zygote, error);
    if (!zygote->control)
        return NULL;

    struct process_options options = {
        .argv = (const char *[]){launch->worker_path, flavor_name(launch->flavor),
                                 launch->keeps_image ? WORKER_KEEP_IMAGE : NULL, NULL},
        .fds = (int[]){-1, -1, -1, [WORKER_FD] = their_end},
        .fd_count = WORKER_FD + 1,
        .spares_group = true,
        .shares_session = true,
    };
    zygote->process = process_spawn(loop, &options, NULL, NULL, error);
    if (!zygote->process) {
        watch_free(zygote->control);
        return NULL;
    }
    watch_for(zygote->control, UV_READABLE);
    return take_pointer(&zygote);
}

void zygote_close(struct zygote *zygote)
{
    if (!zygote)
        return;
    /* The workers that it has forked are ours to reap, so its answers are read to the end. */
    zygote->handler = &closing_handler;
    zygote->owner = zygote;
    shutdown(watch_fd(zygote->control), SHUT_WR);
}

bool zygote_request(struct zygote *zygote, struct zygote_request request)
{
    bool sent =
        send(watch_fd(zygote->control), &request, sizeof request, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
    zygote->requested += sent;
    return sent;
}

size_t zygote_open_requests(const struct zygote *zygote)
{
    return zygote->requested - zygote->answered;
}

size_t zygote_total_requests(const struct zygote *zygote)
{
    return zygote->requested;
}

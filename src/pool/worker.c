#include "pool/worker.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/channel.h"
#include "base/clock.h"

#define MAX_BROKEN_BYTES 1024

static void kill_for(struct worker *worker, struct span problem)
{
    snprintf(worker->problem, sizeof worker->problem, "%.*s", SPAN_ARGS(problem));
    process_signal(worker->process, SIGKILL);
}

static bool admit(struct worker *worker, const struct frame_header *header)
{
    if (header->kind == FRAME_BROKEN)
        return header->json_size == 0 && header->bytes_size <= MAX_BROKEN_BYTES;
    if (!worker->ready)
        /* A reset worker must have read every frame, or the next run would get the rest. */
        return header->kind == FRAME_READY && frame_size(header) == sizeof *header &&
               header->id == worker->frames_sent;
    return worker->lease->handler->admit(worker->lease->owner, header);
}

static void deliver(struct worker *worker, const struct frame *frame)
{
    if (frame->kind == FRAME_BROKEN) {
        kill_for(worker, frame->value.bytes.size ? frame->value.bytes : SPAN("it gave up"));
    } else if (worker->ready) {
        worker->lease->handler->on_frame(worker->lease->owner, frame);
    } else {
        worker->ready = true;
        worker->has_written = false;
        worker->frames_sent = 0;
        /* A worker that has run guest code cannot be trusted to report its own CPU time. */
        worker->cpu_ms_when_ready =
            worker->reuse_key ? clock_read_ms(worker->cpu_clock) : frame->target / 1000.0;
        worker->handler->on_ready(worker);
    }
}

static size_t on_data(void *owner, struct span input)
{
    struct worker *worker = owner;
    struct span rest = input;
    worker->has_written = worker->ready;
    for (struct frame_header header; !worker->problem[0] && frame_peek(rest, &header);) {
        if (worker->ready && !worker->lease)
            return input.size;
        if (!admit(worker, &header))
            kill_for(worker, SPAN("it sent a frame out of turn, or of a wrong size"));
        if (worker->problem[0] || rest.size < frame_size(&header))
            break;
        struct frame frame = frame_parse(rest, &header);
        rest = span_after(rest, frame_size(&header));
        deliver(worker, &frame);
    }
    return worker->problem[0] ? input.size : input.size - rest.size;
}

static void report_if_gone(struct worker *worker)
{
    if (!worker->channel_ended || !worker->exited)
        return;
    char why[sizeof worker->problem + 32], ending[64];
    if (worker->problem[0])
        snprintf(why, sizeof why, "the worker failed: %s", worker->problem);
    else if (worker->ending.signal == SIGSYS)
        snprintf(why, sizeof why, "the worker was killed for a forbidden system call");
    else
        snprintf(why, sizeof why, "the worker %s", process_describe_exit(worker->ending, ending));

    enum lease_loss loss = worker->died_unused ? LOSS_UNUSED : LOSS_CRASH;
    worker->handler->on_gone(worker, worker->ready ? loss : LOSS_NO_WORKER, why);
}

static void on_channel_end(void *owner, int cause)
{
    struct worker *worker = owner;
    worker->channel_ended = true;
    /* The kernel reports either error only if the worker had not read all that we wrote. */
    bool left_unread = cause == EPIPE || cause == ECONNRESET;
    worker->died_unused = !worker->frames_sent || (left_unread && !worker->has_written);
    process_signal(worker->process, SIGKILL);
    report_if_gone(worker);
}

static void on_process_exit(void *owner, struct process_exit ending)
{
    struct worker *worker = owner;
    worker->exited = true;
    worker->ending = ending;
    report_if_gone(worker);
}

struct worker *worker_open(uv_loop_t *loop, pid_t pid, int channel, int pidfd,
                           const struct worker_handler *handler, struct error *error)
{
    static const struct channel_handler on_channel = {.on_data = on_data, .on_end = on_channel_end};
    AUTO_CLOSE int fd = channel;
    AUTO_FREE struct worker *worker = calloc(1, sizeof *worker);
    struct process *process = process_adopt(loop, pid, pidfd, on_process_exit, worker, error);
    if (!process)
        return NULL;
    if (!worker) {
        error_no_memory(error);
    } else if (clock_getcpuclockid(pid, &worker->cpu_clock) != 0) {
        error_set(error, "cannot read a worker's CPU time");
    } else {
        worker->channel = channel_open(loop, take_fd(&fd), channel, &on_channel, worker, error);
    }
    if (!worker || !worker->channel) {
        process_free(process);
        return NULL;
    }
    list_init(&worker->link);
    worker->handler = handler;
    worker->process = process;
    return take_pointer(&worker);
}

void worker_close(struct worker *worker)
{
    list_remove(&worker->link);
    process_free(worker->process);
    channel_close(worker->channel);
    free(worker->reuse_key);
    free(worker);
}

bool worker_faulted(const struct worker *worker)
{
    return worker->ending.signal != 0 && worker->ending.signal != SIGKILL;
}

/* What the owner of a lease may do with its worker */

bool lease_is_ready(const struct lease *lease)
{
    return lease->worker != NULL;
}

size_t lease_backlog(const struct lease *lease)
{
    return channel_backlog(lease->worker->channel);
}

void lease_pause(struct lease *lease, bool paused)
{
    channel_pause(lease->worker->channel, paused);
}

struct buf lease_take_input(struct lease *lease)
{
    return channel_take_input(lease->worker->channel);
}

double lease_cpu_ms(const struct lease *lease)
{
    const struct worker *worker = lease->worker;
    /* Once the worker is reaped, its pid and so its clock may be another process's. */
    double total = worker->exited ? 0 : clock_read_ms(worker->cpu_clock);
    return total > worker->cpu_ms_when_ready ? total - worker->cpu_ms_when_ready : 0;
}

void lease_kill_and_drain(struct lease *lease)
{
    process_signal(lease->worker->process, SIGKILL);
    channel_catch_up(lease->worker->channel);
}

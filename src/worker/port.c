#include "worker/port.h"

#include <errno.h>
#include <sys/select.h>

#include "base/buf.h"
#include "base/file.h"
#include "base/spin.h"
#include "wire/worker.h"
#include "worker/arena.h"
#include "worker/clock.h"

#define BUFFER_BYTES (16 * KIB)
#define TOUCHED_BYTES (2 * KIB)
/* Spinning counts as the run's CPU time, so few waits do, unless the setup allows more. */
#define SPINS 4
#define KEPT_BYTES (1 * MIB)

static struct {
    struct buf input, output;
    size_t start;                  /* of the first frame in the input that is not consumed */
    size_t peeked_at, peeked_size; /* the frame last peeked at */
    uint32_t consumed;
    uint32_t dropped_logs;
    bool has_returned;
    unsigned spins_left;
    struct spin spin;
    struct frame last_usage;
} port;

void port_warm_up(void)
{
    port.spins_left = SPINS;
    memset(port.input.data, 0, TOUCHED_BYTES);
    memset(port.output.data, 0, TOUCHED_BYTES);
}

void port_allow_spins(unsigned count)
{
    if (port.spins_left)
        port.spins_left += count;
}

void port_prepare(void)
{
    buf_reserve(&port.input, BUFFER_BYTES);
    buf_reserve(&port.output, BUFFER_BYTES);
}

static void write_or_exit(struct span bytes)
{
    if (!file_write_fd(WORKER_FD, bytes))
        _exit(0);
}

void port_flush(void)
{
    write_or_exit(buf_span(&port.output));
    buf_truncate(&port.output, 0);
}

/* Never grows the buffer, so it works when memory has run out. */
static void queue(struct span bytes)
{
    if (bytes.size >= port.output.capacity - port.output.size)
        port_flush();
    if (bytes.size >= port.output.capacity)
        write_or_exit(bytes);
    else
        buf_append(&port.output, bytes);
}

void port_send(const struct frame *frame)
{
    if (frame->kind != FRAME_CLOCK)
        guest_clock_report();
    port.has_returned =
        frame->kind == FRAME_DONE && !(frame->flags & (FRAME_IS_ERROR | FRAME_AWAITS_START));
    struct frame_header header = frame_header_of(frame);
    queue((struct span){(const char *)&header, sizeof header});
    queue(frame->value.json);
    queue(frame->value.bytes);
}

/*
 * Waits in pselect and not in read, for two reasons. The kernel wakes a sleeping reader needlessly
 * each time the supervisor reads our output. And a worker that is killed in read still consumes its
 * input, while the supervisor relies on unread input to know that no code has started.
 */
static bool has_input_within(const struct timespec *timeout)
{
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(WORKER_FD, &readable);
    return pselect(WORKER_FD + 1, &readable, NULL, NULL, timeout, NULL) != 0;
}

static void await_input(void)
{
    if (port.consumed && port.spins_left) {
        port.spins_left--;
        for (spin_start(&port.spin, SPIN_MS); spin_continue(&port.spin);)
            if (has_input_within(&(struct timespec){0}))
                return;
        /* Answers take longer than a spin, so further spins would only waste CPU time. */
        if (port.spins_left > SPINS)
            port.spins_left = SPINS;
    }
    has_input_within(NULL);
}

static void read_more(size_t wanted)
{
    port_flush();
    char *room = buf_reserve(&port.input, wanted);
    if (!room)
        port_exit_out_of_memory();
    await_input();
    ssize_t got = read(WORKER_FD, room, port.input.capacity - port.input.size - 1);
    if (got > 0)
        buf_commit(&port.input, (size_t)got);
    else if (got == 0 || errno != EINTR)
        _exit(0);
}

/* How many more bytes the frame at `offset` needs, as far as can be told. */
static size_t bytes_missing(size_t offset, struct frame_header *header)
{
    struct span rest = span_after(buf_span(&port.input), offset);
    size_t size = frame_peek(rest, header) ? frame_size(header) : sizeof *header;
    return size > rest.size ? size - rest.size : 0;
}

static struct frame peek_at(size_t offset)
{
    struct frame_header header;
    for (size_t missing; (missing = bytes_missing(offset, &header));)
        read_more(missing);
    port.peeked_at = offset;
    port.peeked_size = frame_size(&header);
    return frame_parse(span_after(buf_span(&port.input), offset), &header);
}

bool port_has_frame(void)
{
    struct frame_header header;
    return bytes_missing(port.start, &header) == 0;
}

struct frame port_peek(void)
{
    if (!port_has_frame()) {
        buf_remove(&port.input, 0, port.start);
        port.start = 0;
    }
    return peek_at(port.start);
}

struct frame port_peek_reply(void)
{
    struct frame frame = port_peek();
    while (frame.kind != FRAME_REPLY)
        frame = peek_at(port.peeked_at + port.peeked_size);
    return frame;
}

void port_consume(void)
{
    port.consumed++;
    if (port.peeked_at == port.start)
        port.start += port.peeked_size;
    else
        buf_remove(&port.input, port.peeked_at, port.peeked_size);
    if (port.start == port.input.size && port.input.capacity > KEPT_BYTES) {
        buf_free(&port.input);
        buf_reserve(&port.input, BUFFER_BYTES);
        port.start = 0;
    }
}

uint32_t port_consumed_count(void)
{
    return port.consumed;
}

bool port_has_returned(void)
{
    return port.has_returned;
}

void port_report_usage(void)
{
    struct frame usage = {
        .kind = FRAME_USAGE,
        .id = port.dropped_logs,
        .target = (uint32_t)(arena_peak() / KIB),
    };
    if (usage.id != port.last_usage.id || usage.target != port.last_usage.target)
        port_send(&usage);
    port.last_usage = usage;
}

void port_count_dropped_log(void)
{
    /* The first dropped line is reported at once: the worker may be killed before the next report.
     */
    if (++port.dropped_logs > 1)
        return;
    port_report_usage();
    port_flush();
}

static _Noreturn void exit_with(const struct frame *frame)
{
    port_send(frame);
    port_flush();
    _exit(1);
}

_Noreturn void port_exit_out_of_memory(void)
{
    port_report_usage();
    exit_with(&(struct frame){.kind = FRAME_OUT_OF_MEMORY});
}

_Noreturn void port_exit_broken(const char *why)
{
    exit_with(&(struct frame){.kind = FRAME_BROKEN, .value.bytes = span_of(why)});
}

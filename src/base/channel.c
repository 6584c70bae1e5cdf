#include "base/channel.h"

#include <errno.h>
#include <sys/uio.h>

#include "base/buf.h"
#include "base/timer.h"
#include "base/watch.h"

enum {
    MIN_READ = 16 * 1024,
    KEPT_CAPACITY = 2 * 1024 * 1024, /* a larger buffer is freed once it is empty */
    MAX_PARTS = 16,
    LINGER_MS = 5000,
};

struct channel {
    uv_loop_t *loop;
    struct watch *reader, *writer; /* the same watch for a socket; NULL for no descriptor */
    const struct channel_handler *handler;
    void *owner;
    struct buf input;
    size_t searched;    /* how much of the input is known to hold no line ending */
    bool skipping_line; /* inside a line that was too long */
    struct buf output;
    size_t written;  /* how much of the output has been written */
    int write_error; /* an errno; once set, output is dropped */
    bool paused, ended;
    bool in_callback, closed;
    struct timer *linger; /* set while the channel drains after its owner has closed it */
};

size_t channel_backlog(const struct channel *channel)
{
    return channel->output.size - channel->written;
}

static void update_watches(struct channel *channel)
{
    int read = channel->ended || channel->paused ? 0 : UV_READABLE;
    /* A failed descriptor counts as writable, which gets the failure reported from the loop. */
    bool must_report = channel->write_error && !channel->ended;
    int write = channel_backlog(channel) || must_report ? UV_WRITABLE : 0;
    if (channel->reader)
        watch_for(channel->reader, channel->reader == channel->writer ? read | write : read);
    if (channel->writer && channel->writer != channel->reader)
        watch_for(channel->writer, write);
}

static void destroy(struct channel *channel)
{
    if (channel->writer != channel->reader)
        watch_free(channel->writer);
    watch_free(channel->reader);
    timer_free(channel->linger);
    buf_free(&channel->input);
    buf_free(&channel->output);
    free(channel);
}

static void end_input(struct channel *channel, int cause)
{
    if (channel->ended || channel->closed)
        return;
    channel->ended = true;
    if (channel->handler->on_end)
        channel->handler->on_end(channel->owner, cause);
}

static void deliver_line(struct channel *channel, struct span line)
{
    if (span_equals(span_after(line, line.size - 1), SPAN("\r")))
        line.size--;
    if (channel->skipping_line)
        return;
    if (line.size > channel->handler->max_line)
        channel->handler->on_long_line(channel->owner, line);
    else
        channel->handler->on_line(channel->owner, line);
}

static size_t deliver_lines(struct channel *channel)
{
    struct span rest = buf_span(&channel->input);
    while (!channel->ended && !channel->closed) {
        const char *ending =
            memchr(rest.data + channel->searched, '\n', rest.size - channel->searched);
        if (!ending && rest.size <= channel->handler->max_line + 1) {
            channel->searched = rest.size;
            break;
        }
        struct span line = ending ? span_between(rest.data, ending) : rest;
        deliver_line(channel, line);
        channel->skipping_line = !ending;
        channel->searched = 0;
        rest = span_after(rest, line.size + 1);
    }
    return channel->input.size - rest.size;
}

/* Returns whether anything was read. */
static bool read_input(struct channel *channel)
{
    struct buf *input = &channel->input;
    char *room = buf_reserve(input, MIN_READ);
    ssize_t got =
        room ? read(watch_fd(channel->reader), room, input->capacity - input->size - 1) : -1;
    if (got <= 0) {
        int cause = got == 0 ? channel->write_error : room ? errno : ENOMEM;
        if (got == 0 && input->size && channel->handler->on_line)
            deliver_line(channel, buf_span(input));
        if (cause != EAGAIN && cause != EINTR)
            end_input(channel, cause);
        return false;
    }
    buf_commit(input, (size_t)got);
    struct span whole = buf_span(input);
    size_t consumed = channel->handler->on_line ? deliver_lines(channel)
                                                : channel->handler->on_data(channel->owner, whole);
    if (input->data)
        buf_remove(input, 0, consumed);
    else /* channel_take_input has it */
        buf_append(input, span_after(whole, consumed));
    if (input->size == 0 && input->capacity > KEPT_CAPACITY)
        buf_free(input);
    return true;
}

static void drop_output(struct channel *channel, int cause)
{
    channel->write_error = cause;
    channel->written = 0;
    buf_free(&channel->output);
}

/* Returns how many bytes were written. */
static size_t try_write(struct channel *channel, const struct span *parts, size_t count)
{
    struct iovec vector[MAX_PARTS];
    count = count < MAX_PARTS ? count : MAX_PARTS;
    for (size_t i = 0; i < count; i++)
        vector[i] = (struct iovec){(void *)parts[i].data, parts[i].size};
    ssize_t written = writev(watch_fd(channel->writer), vector, (int)count);
    if (written < 0 && errno != EAGAIN && errno != EINTR)
        drop_output(channel, errno);
    return written < 0 ? 0 : (size_t)written;
}

static void write_backlog(struct channel *channel)
{
    struct span rest = span_after(buf_span(&channel->output), channel->written);
    size_t written = try_write(channel, &rest, 1);
    channel->written += written;
    if (channel->written > channel->output.size / 2) {
        buf_remove(&channel->output, 0, channel->written);
        channel->written = 0;
    }
    if (channel_backlog(channel))
        return;
    if (channel->output.capacity > KEPT_CAPACITY)
        buf_free(&channel->output);
    if (!channel->linger && channel->handler->on_drained)
        channel->handler->on_drained(channel->owner);
}

static void leave_callbacks(struct channel *channel)
{
    channel->in_callback = false;
    if (channel->closed || (channel->linger && !channel_backlog(channel)))
        destroy(channel);
    else
        update_watches(channel);
}

static bool may_read(const struct channel *channel)
{
    return channel->reader && !channel->ended && !channel->closed && !channel->paused;
}

void channel_catch_up(struct channel *channel)
{
    channel->in_callback = true;
    while (may_read(channel) && read_input(channel))
        continue;
    leave_callbacks(channel);
}

static void on_ready(void *owner, int events)
{
    struct channel *channel = owner;
    channel->in_callback = true;
    if ((events & UV_WRITABLE) && channel_backlog(channel))
        write_backlog(channel);
    /* What the other side wrote before it stopped reading may say why, so input comes first. */
    bool got_input = may_read(channel) && ((events & UV_READABLE) || channel->write_error) &&
                     read_input(channel);
    if (channel->write_error && !got_input)
        end_input(channel, channel->write_error);
    leave_callbacks(channel);
}

struct channel *channel_open(uv_loop_t *loop, int read_fd, int write_fd,
                             const struct channel_handler *handler, void *owner,
                             struct error *error)
{
    AUTO_CLOSE int reading = read_fd;
    AUTO_CLOSE int writing = write_fd == read_fd ? -1 : write_fd;
    struct channel *channel = malloc(sizeof *channel);
    if (!channel) {
        error_no_memory(error);
        return NULL;
    }
    *channel = (struct channel){.loop = loop, .handler = handler, .owner = owner};
    if (reading >= 0)
        channel->reader = watch_new(loop, take_fd(&reading), on_ready, channel, error);
    if (writing >= 0)
        channel->writer = watch_new(loop, take_fd(&writing), on_ready, channel, error);
    if (write_fd == read_fd)
        channel->writer = channel->reader;
    if ((read_fd >= 0 && !channel->reader) || (write_fd >= 0 && !channel->writer)) {
        destroy(channel);
        return NULL;
    }
    update_watches(channel);
    return channel;
}

void channel_close(struct channel *channel)
{
    if (channel && channel->in_callback)
        channel->closed = true;
    else if (channel)
        destroy(channel);
}

static void on_linger_over(void *channel)
{
    destroy(channel);
}

void channel_close_when_drained(struct channel *channel)
{
    if (channel && channel_backlog(channel))
        channel->linger = timer_new(channel->loop, on_linger_over, channel);
    if (!channel || !channel->linger) {
        channel_close(channel);
        return;
    }
    channel->ended = true;
    timer_start(channel->linger, LINGER_MS);
    update_watches(channel);
}

void channel_write(struct channel *channel, const struct span *parts, size_t count)
{
    if (channel->write_error)
        return;
    size_t written = channel_backlog(channel) ? 0 : try_write(channel, parts, count);
    for (size_t i = 0; i < count && !channel->write_error; i++) {
        struct span rest = span_after(parts[i], written);
        written -= parts[i].size - rest.size;
        buf_append(&channel->output, rest);
    }
    if (channel->output.failed)
        drop_output(channel, ENOMEM);
    update_watches(channel);
}

void channel_write_line(struct channel *channel, struct span line)
{
    channel_write(channel, (struct span[]){line, SPAN("\n")}, 2);
}

struct buf channel_take_input(struct channel *channel)
{
    return buf_move(&channel->input);
}

void channel_pause(struct channel *channel, bool paused)
{
    channel->paused = paused;
    update_watches(channel);
}

/* A server as a child process: one message to a line on stdin and stdout, and its log on stderr. */
#include <fcntl.h>
#include <signal.h>

#include "base/channel.h"
#include "base/scan.h"
#include "base/timer.h"
#include "jsonrpc/jsonrpc.h"
#include "mcp/transport.h"

enum {
    EXIT_REPORT_MS = 500, /* from the first sign of a server's end until it is reported */
    BEFORE_TERM_MS = 300,
    BEFORE_KILL_MS = 700,
    KEPT_STDERR = 16 * 1024,
    KEPT_OF_LONG_LINE = 128,
    MAX_BACKLOG = 256 * 1024 * 1024,
};

enum child_phase {
    RUNNING,
    ENDING,       /* it has begun to exit by itself */
    STDIN_CLOSED, /* we have closed its stdin */
    TERMINATED,   /* and sent SIGTERM */
};

struct child {
    struct mcp_transport transport;
    enum child_phase phase;
    struct process *process;
    struct channel *input, *output, *errors;
    struct timer *timer;
    bool exited, output_ended, errors_ended;
    struct process_exit ending;
    struct buf error_tail;

    size_t searched;  /* how much of the output is known to hold no line ending */
    bool skipping;    /* inside a line that is too long */
    bool is_reported; /* the request that the long line answers has been failed */
};

static void destroy(struct child *child)
{
    channel_close(child->input);
    channel_close(child->output);
    channel_close(child->errors);
    process_free(child->process);
    timer_free(child->timer);
    buf_free(&child->error_tail);
    free(child);
}

static void report_end(struct child *child)
{
    char how[64];
    struct error summary;
    error_set(&summary, "it %s",
              child->exited ? process_describe_exit(child->ending, how)
                            : "closed its stdin or stdout");
    struct mcp_failure failure = {MCP_LOST, summary.message, buf_span(&child->error_tail)};
    child->transport.events->on_closed(child->transport.owner, &failure);
}

static void on_timer(void *owner)
{
    struct child *child = owner;
    if (child->phase == ENDING) {
        report_end(child);
    } else if (child->phase == STDIN_CLOSED && !child->exited) {
        child->phase = TERMINATED;
        process_signal(child->process, SIGTERM);
        timer_start(child->timer, BEFORE_KILL_MS);
    } else {
        destroy(child);
    }
}

/* The exit and the ends of the pipes come in any order, and each may add to the report. */
static void note_end(struct child *child)
{
    if (child->phase == RUNNING) {
        child->phase = ENDING;
        timer_start(child->timer, EXIT_REPORT_MS);
    }
    if (child->exited && (child->phase != ENDING || (child->output_ended && child->errors_ended)))
        timer_start(child->timer, 0);
}

static void on_child_exit(void *owner, struct process_exit ending)
{
    struct child *child = owner;
    child->exited = true;
    child->ending = ending;
    note_end(child);
}

static void on_input_end(void *child, int cause)
{
    (void)cause;
    note_end(child);
}

static void on_output_end(void *owner, int cause)
{
    (void)cause;
    struct child *child = owner;
    child->output_ended = true;
    note_end(child);
}

static void on_errors_end(void *owner, int cause)
{
    (void)cause;
    struct child *child = owner;
    child->errors_ended = true;
    if (child->exited)
        note_end(child);
}

static size_t on_errors(void *owner, struct span text)
{
    struct buf *tail = &((struct child *)owner)->error_tail;
    buf_append(tail, text);
    if (tail->size <= KEPT_STDERR)
        return text.size;
    /* The tail is never cut within a word, since half a secret could not be redacted. */
    size_t start = tail->size - KEPT_STDERR;
    start += strcspn(tail->data + start, " \t\r\n");
    buf_remove(tail, 0, start + strspn(tail->data + start, " \t\r\n"));
    return text.size;
}

/* Fails the request whose reply is too long. `part` is the start or the end of that reply. */
static void fail_long_reply(struct child *child, struct span part)
{
    static const struct mcp_failure failure = {MCP_TOO_LONG, "it sent a reply that is too long"};
    struct jsonrpc_message message = jsonrpc_salvage(part);
    int64_t id;
    child->is_reported = message.method.data || message.id.data;
    if (!message.method.data && scan_integer(message.id, &id))
        child->transport.events->on_failure(child->transport.owner, id, &failure);
}

/* The TypeScript SDK puts the id after the result, which ends with the last inner brace. */
static void fail_by_trailing_id(struct child *child, struct span line)
{
    if (line.size > KEPT_OF_LONG_LINE)
        line = span_after(line, line.size - KEPT_OF_LONG_LINE);
    const char *outer = memrchr(line.data, '}', line.size);
    const char *inner = outer ? memrchr(line.data, '}', (size_t)(outer - line.data)) : NULL;
    if (!inner)
        return;
    AUTO_BUF struct buf members = {0};
    buf_printf(&members, "{%.*s", (int)(outer - inner), inner + 1);
    fail_long_reply(child, buf_span(&members));
}

static void take_line(struct child *child, struct span line)
{
    /* The line may be one read past the limit, which is harmless. */
    if (!child->skipping)
        child->transport.events->on_message(child->transport.owner, line);
    else if (!child->is_reported)
        fail_by_trailing_id(child, line);
    child->skipping = false;
}

/* Splits lines itself, since a channel's `on_line` would drop the end of a long line unseen. */
static size_t on_output(void *owner, struct span output)
{
    struct child *child = owner;
    struct span rest = output;
    const char *ending;
    while (child->transport.events &&
           (ending = memchr(rest.data + child->searched, '\n', rest.size - child->searched))) {
        struct span line = span_between(rest.data, ending);
        child->searched = 0;
        rest = span_after(rest, line.size + 1);
        take_line(child, line);
    }
    if (!child->transport.events)
        return output.size;
    if (!child->skipping && rest.size > child->transport.max_message) {
        child->skipping = true;
        fail_long_reply(child, rest);
    }
    if (child->skipping && rest.size > KEPT_OF_LONG_LINE)
        rest = span_after(rest, rest.size - KEPT_OF_LONG_LINE);
    child->searched = rest.size;
    return output.size - rest.size;
}

static bool send_line(struct mcp_transport *transport, const struct mcp_outgoing *message,
                      struct error *error)
{
    struct child *child = CONTAINER_OF(transport, struct child, transport);
    if (channel_backlog(child->input) > MAX_BACKLOG)
        return error_set(error, "it has stopped reading its stdin");
    channel_write_line(child->input, message->text);
    return true;
}

/* The server's output is still drained meanwhile, so that it can exit without a SIGPIPE. */
static void stop(struct mcp_transport *transport, bool was_ready)
{
    struct child *child = CONTAINER_OF(transport, struct child, transport);
    transport->events = NULL;
    channel_close(take_pointer(&child->input));
    child->phase = STDIN_CLOSED;
    timer_start(child->timer, was_ready && !child->exited ? BEFORE_TERM_MS : 0);
}

static bool start(struct child *child, uv_loop_t *loop, struct process_options options,
                  struct error *error)
{
    static const struct channel_handler handlers[] = {
        {.on_end = on_input_end},
        {.on_data = on_output, .on_end = on_output_end},
        {.on_data = on_errors, .on_end = on_errors_end},
    };
    struct channel **channels[] = {&child->input, &child->output, &child->errors};
    int theirs[] = {-1, -1, -1};
    bool opened = true;
    for (int fd = STDIN_FILENO; opened && fd <= STDERR_FILENO; fd++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0) {
            opened = error_errno(error, "cannot make a pipe");
            break;
        }
        int *their_end = &ends[fd == STDIN_FILENO ? 0 : 1];
        theirs[fd] = take_fd(their_end);
        *channels[fd] = channel_open(loop, ends[0], ends[1], &handlers[fd], child, error);
        opened = *channels[fd] != NULL;
    }
    options.fds = theirs;
    options.fd_count = COUNT_OF(theirs);
    if (opened)
        child->process = process_spawn(loop, &options, on_child_exit, child, error);
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        close_at_scope_exit(&theirs[i]);
    return child->process != NULL;
}

struct mcp_transport *mcp_stdio_open(uv_loop_t *loop, const struct process_options *options,
                                     struct error *error)
{
    static const struct mcp_transport_ops ops = {.send = send_line, .close = stop};
    struct child *child = calloc(1, sizeof *child);
    if (child)
        child->timer = timer_new(loop, on_timer, child);
    if (!child || !child->timer) {
        free(child);
        error_no_memory(error);
        return NULL;
    }
    child->transport.ops = &ops;
    if (start(child, loop, *options, error))
        return &child->transport;
    destroy(child);
    return NULL;
}

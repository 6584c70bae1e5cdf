#include "front/gateway/lines.h"

#include <errno.h>

#include "base/channel.h"
#include "base/scan.h"
#include "base/timer.h"

/* For a client that closes its end as soon as it has asked, as a shell pipeline does. */
#define LAST_ANSWERS_MS 2000
#define MAX_BACKLOG (32 * MIB)

struct gateway_lines {
    struct channel_handler handler;
    struct channel *channel;
    struct mcp_server *server; /* NULL once it is stopping */
    struct gateway *gateway;
    struct timer *timer; /* runs only after the input has ended */
    bool has_failed;
    gateway_lines_callback *on_end;
    void *owner;
};

static void send_line(void *transport, struct span message)
{
    struct gateway_lines *lines = transport;
    channel_write_line(lines->channel, message);
    if (channel_backlog(lines->channel) > MAX_BACKLOG)
        channel_pause(lines->channel, true);
}

static void send_reply(void *transport, struct span message, int status)
{
    (void)status;
    struct gateway_lines *lines = transport;
    send_line(lines, message);
    if (timer_running(lines->timer) && !mcp_server_busy(lines->server))
        timer_start(lines->timer, 0);
}

static const struct mcp_outlet outlet = {.send = send_line, .reply = send_reply};

static void on_line(void *owner, struct span line)
{
    struct gateway_lines *lines = owner;
    mcp_server_receive(lines->server, line, NULL);
}

static void on_long_line(void *owner, struct span start)
{
    struct gateway_lines *lines = owner;
    mcp_server_refuse_long(lines->server, start, lines->handler.max_line);
}

static void on_drained(void *owner)
{
    channel_pause(((struct gateway_lines *)owner)->channel, false);
}

static void on_input_end(void *owner, int cause)
{
    struct gateway_lines *lines = owner;
    lines->has_failed = cause == ENOMEM;
    timer_start(lines->timer, !cause && mcp_server_busy(lines->server) ? LAST_ANSWERS_MS : 0);
}

static void on_tools_changed(void *owner)
{
    mcp_server_tools_changed(((struct gateway_lines *)owner)->server);
}

static void on_timer(void *owner)
{
    gateway_lines_stop(owner);
}

static void on_gateway_closed(void *owner)
{
    struct gateway_lines lines = *(struct gateway_lines *)owner;
    free(owner);
    if (lines.on_end)
        lines.on_end(lines.owner, !lines.has_failed);
}

static void close_transport(struct gateway_lines *lines)
{
    if (lines->server)
        mcp_server_free(lines->server);
    lines->server = NULL;
    if (lines->timer)
        timer_free(lines->timer);
    if (lines->channel)
        channel_close_when_drained(lines->channel);
}

void gateway_lines_stop(struct gateway_lines *lines)
{
    if (!lines->server)
        return;
    close_transport(lines);
    gateway_close(lines->gateway, on_gateway_closed);
}

static bool open_parts(struct gateway_lines *lines, struct gateway_options options,
                       struct error *error)
{
    options.on_tools_changed = on_tools_changed;
    options.owner = lines;
    if (!lines->channel || !(lines->gateway = gateway_open(&options, error)))
        return false;
    lines->timer = timer_new(options.context->loop, on_timer, lines);
    lines->server = mcp_server_new(&(struct mcp_server_options){.service = &gateway_service,
                                                                .owner = lines->gateway,
                                                                .outlet = &outlet,
                                                                .transport = lines});
    return (lines->timer && lines->server) || error_no_memory(error);
}

struct gateway_lines *gateway_lines_open(const struct gateway_options *options, int input,
                                         int output, gateway_lines_callback *on_end,
                                         struct error *error)
{
    struct gateway_lines *lines = calloc(1, sizeof *lines);
    if (!lines) {
        close(input);
        close(output);
        error_no_memory(error);
        return NULL;
    }
    lines->handler = (struct channel_handler){
        .on_line = on_line,
        .on_long_line = on_long_line,
        /* Escapes make code longer on the wire. */
        .max_line = (size_t)options->request.caps.max_input_bytes * 3 + MIB,
        .on_end = on_input_end,
        .on_drained = on_drained,
    };
    lines->channel =
        channel_open(options->context->loop, input, output, &lines->handler, lines, error);
    if (open_parts(lines, *options, error)) {
        lines->on_end = on_end;
        lines->owner = options->owner;
        return lines;
    }
    close_transport(lines);
    if (lines->gateway)
        gateway_close(lines->gateway, on_gateway_closed);
    else
        free(lines);
    return NULL;
}

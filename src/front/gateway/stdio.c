/* hutch mcp: the gateway on stdin and stdout, one message to a line. */
#include <errno.h>

#include "base/timer.h"
#include "front/cli/commands.h"
#include "front/cli/main_loop.h"
#include "front/gateway/gateway.h"

/* For a client that closes its end as soon as it has asked, as a shell pipeline does. */
#define LAST_ANSWERS_MS 2000
#define MAX_BACKLOG (32 * MIB)

struct stdio_gateway {
    struct main_loop main;
    struct config *config; /* the first: the supervisor owns those that are reloaded */
    struct reload reload;
    struct mcp_relay relay;
    struct channel_handler handler;
    struct channel *channel;
    struct mcp_server *server;
    struct gateway *gateway;
    struct timer *timer; /* stops the loop, after the input has ended */
    bool has_failed;
};

static void send_line(void *transport, struct span message)
{
    struct stdio_gateway *stdio = transport;
    channel_write_line(stdio->channel, message);
    if (channel_backlog(stdio->channel) > MAX_BACKLOG)
        channel_pause(stdio->channel, true);
}

static void send_reply(void *transport, struct span message, int status)
{
    (void)status;
    struct stdio_gateway *stdio = transport;
    send_line(stdio, message);
    if (timer_running(stdio->timer) && !mcp_server_busy(stdio->server))
        timer_start(stdio->timer, 0);
}

static const struct mcp_outlet outlet = {.send = send_line, .reply = send_reply};

static void on_line(void *owner, struct span line)
{
    struct stdio_gateway *stdio = owner;
    mcp_server_receive(stdio->server, line, NULL);
}

static void on_long_line(void *owner, struct span start)
{
    struct stdio_gateway *stdio = owner;
    mcp_server_refuse_long(stdio->server, start, stdio->handler.max_line);
}

static void on_drained(void *owner)
{
    channel_pause(((struct stdio_gateway *)owner)->channel, false);
}

static void on_input_end(void *owner, int cause)
{
    struct stdio_gateway *stdio = owner;
    stdio->has_failed = cause == ENOMEM;
    timer_start(stdio->timer, !cause && mcp_server_busy(stdio->server) ? LAST_ANSWERS_MS : 0);
}

static void on_list_changed(void *owner, enum mcp_list list)
{
    mcp_server_list_changed(((struct stdio_gateway *)owner)->server, list);
}

static bool open_parts(struct stdio_gateway *stdio, const struct gateway_options *options,
                       struct error *error)
{
    stdio->handler = (struct channel_handler){
        .on_line = on_line,
        .on_long_line = on_long_line,
        /* Escapes make code longer on the wire. */
        .max_line = (size_t)stdio->config->caps.max_input_bytes * 3 + MIB,
        .on_end = on_input_end,
        .on_drained = on_drained,
    };
    if (!(stdio->channel = main_loop_open_stdio(&stdio->main, &stdio->handler, stdio, error)) ||
        !(stdio->gateway = gateway_open(options, error)))
        return false;
    stdio->timer = timer_new(&stdio->main.loop, main_loop_stop, &stdio->main);
    stdio->server = mcp_server_new(&(struct mcp_server_options){&gateway_service, stdio->gateway,
                                                                &outlet, stdio, &stdio->relay});
    return (stdio->timer && stdio->server) || error_no_memory(error);
}

static bool serve(struct stdio_gateway *stdio, int64_t patience_ms, struct error *error)
{
    AUTO_BUF struct buf approve_command = {0};
    buf_append_text(&approve_command, "hutch approve");
    command_append_config_flag(&approve_command, stdio->config);
    struct gateway_options options = {
        .client = service_client_for(stdio->main.service, FRONT_MCP),
        .patience_ms = (double)patience_ms,
        .is_one_connection = true,
        .approve_command = approve_command.data,
        .reload = &stdio->reload,
        .relay = &stdio->relay,
        .on_list_changed = on_list_changed,
        .owner = stdio,
    };
    stdio->main.stops_on_signal = true;
    bool is_open = open_parts(stdio, &options, error);
    if (is_open)
        main_loop_run(&stdio->main);
    mcp_server_free(stdio->server);
    timer_free(stdio->timer);
    if (stdio->channel)
        channel_close_when_drained(stdio->channel);
    gateway_close(stdio->gateway);
    return is_open && (!stdio->has_failed || error_no_memory(error));
}

static struct config *load_config(const void *args, struct error *error)
{
    return args_load_config(args, error);
}

static int mcp_main(const struct args *args)
{
    struct error error;
    struct stdio_gateway stdio = {0};
    int64_t patience_ms = GATEWAY_PATIENCE_MS;
    if (!args_number(args, "patience-ms", 1, INT32_MAX, &patience_ms, &error))
        return command_fail(&error);
    AUTO_FREE char *path = config_choose_path(args_flag(args, "config"), &error);
    stdio.config = reload_begin(&stdio.reload, path, load_config, args, &error);
    mcp_relay_init(&stdio.relay);
    bool is_open = stdio.config && main_loop_open(&stdio.main, stdio.config, &error);
    int status = is_open && serve(&stdio, patience_ms, &error) ? EXIT_OK : command_fail(&error);
    if (is_open)
        main_loop_close(&stdio.main);
    mcp_relay_destroy(&stdio.relay);
    config_free(stdio.config);
    return status;
}

const struct command command_mcp = {
    .name = "mcp",
    .summary = "Serve the code-mode gateway, as an MCP server on stdio",
    .flags =
        (const struct flag[]){
            {"patience-ms", "N",
             "How long execute waits before it leaves a run to resume (default: 50000)"},
            {0},
        },
    .takes_config = true,
    .runs_programs = true,
    .main = mcp_main,
};

/*
 * A second socket, for `describe` alone. A client can block on it without reading, or holding up,
 * the messages of its runs.
 */
#include "base/scan.h"
#include "front/rpc/internal.h"

#define MAX_LINE (256 * MIB)

static void on_line(void *owner, struct span line)
{
    struct rpc *rpc = owner;
    struct jsonrpc_message message;
    struct error error;
    if (jsonrpc_parse(line, 0, &message, &error))
        error.kind = ERROR_INVALID;
    else if (!message.id.data || !scan_is(message.method, "describe"))
        error_as(&error, ERROR_INVALID, "this descriptor takes only describe, with an id");
    else if (rpc->stopping)
        error_set(&error, "hutch is closing");
    else if (rpc_describe_on(rpc, rpc->aside, &message, &error))
        return;
    rpc_send_error_on(rpc, rpc->aside, message.id, &error);
}

static void on_long_line(void *owner, struct span start)
{
    struct rpc *rpc = owner;
    struct error error;
    error_as(&error, ERROR_INVALID, "a message here may have 256 MiB at most");
    rpc_send_error_on(rpc, rpc->aside, jsonrpc_salvage(start).id, &error);
}

/* The main channel alone decides when the server ends. */
static void on_end(void *owner, int cause)
{
    (void)owner;
    (void)cause;
}

bool rpc_open_aside(struct rpc *rpc, struct error *error)
{
    static const struct channel_handler handler = {
        .on_line = on_line, .on_long_line = on_long_line, .max_line = MAX_LINE, .on_end = on_end};
    int fd = take_fd(&rpc->options.describe_fd);
    if (fd < 0)
        return true;
    rpc->aside = channel_open(rpc->loop, fd, fd, &handler, rpc, error);
    return rpc->aside != NULL;
}

/* hutch rpc: reading lines, choosing the method, and closing in order. */
#include <errno.h>
#include <fcntl.h>

#include "base/emit.h"
#include "base/log.h"
#include "base/members.h"
#include "front/cli/commands.h"
#include "front/rpc/rpc.h"

#define MAX_LINE (1024 * MIB)
#define MAX_DESCRIBE_LINE (256 * MIB)
#define MAX_BACKLOG (1024 * MIB)

enum {
    PROTOCOL_VERSION = 1,
    CODE_BUSY = -32001,
    CODE_MISSING = -32002,
    CODE_CONFLICT = -32003,
};

void rpc_stop(struct rpc *rpc)
{
    rpc->is_stopping = true;
    main_loop_stop(&rpc->main);
}

static void stop_with_failure(struct rpc *rpc, const char *why)
{
    log_notice("closing: %s", why);
    rpc->has_failed = true;
    rpc_stop(rpc);
}

static void send_output(struct rpc *rpc, struct channel *channel)
{
    if (!rpc->out.failed && channel_backlog(channel) <= MAX_BACKLOG) {
        channel_write_line(channel, buf_span(&rpc->out));
    } else if (!rpc->is_stopping) {
        /* A client that missed a message would wait for ever. */
        stop_with_failure(rpc, rpc->out.failed ? "out of memory" : "the client does not read");
    }
    if (rpc->out.failed || rpc->out.capacity > 2 * MIB)
        buf_free(&rpc->out);
    buf_truncate(&rpc->out, 0);
}

void rpc_send(struct rpc *rpc, struct channel *channel)
{
    jsonrpc_end(&rpc->out);
    send_output(rpc, channel);
}

void rpc_send_object(struct rpc *rpc)
{
    buf_append_char(&rpc->out, '}');
    rpc_send(rpc, rpc->channel);
}

static void send_protocol_error(struct rpc *rpc, struct span id, int code, const char *message)
{
    jsonrpc_write_error(&rpc->out, id, code, message, SPAN_NONE);
    send_output(rpc, rpc->channel);
}

void rpc_send_error(struct rpc *rpc, struct channel *channel, struct span id,
                    const struct error *error)
{
    static const int codes[] = {
        [ERROR_FAILED] = JSONRPC_INTERNAL_ERROR,
        [ERROR_INVALID] = JSONRPC_INVALID_PARAMS,
        [ERROR_BUSY] = CODE_BUSY,
        [ERROR_MISSING] = CODE_MISSING,
        [ERROR_CONFLICT] = CODE_CONFLICT,
        [ERROR_FORBIDDEN] = JSONRPC_INVALID_PARAMS,
        [ERROR_OVER_SHARE] = CODE_BUSY,
    };
    jsonrpc_write_error(&rpc->out, id, codes[error->kind], error->message, SPAN_NONE);
    send_output(rpc, channel);
}

static void on_describe_line(void *owner, struct span line)
{
    struct rpc *rpc = owner;
    struct jsonrpc_message message;
    struct error error;
    if (jsonrpc_parse(line, 0, &message, &error))
        error.kind = ERROR_INVALID;
    else if (!message.id.data || !scan_is(message.method, "describe"))
        error_as(&error, ERROR_INVALID, "this descriptor takes only describe, with an id");
    else if (rpc_submit(rpc, rpc->describe_channel, SERVICE_DESCRIBE, &message, &error))
        return;
    rpc_send_error(rpc, rpc->describe_channel, message.id, &error);
}

static void on_long_describe_line(void *owner, struct span start)
{
    static const struct error error = {ERROR_INVALID, "a message here may have 256 MiB at most"};
    struct rpc *rpc = owner;
    rpc_send_error(rpc, rpc->describe_channel, jsonrpc_salvage(start).id, &error);
}

/* This channel opens only with the service, so no request on it can overtake `initialize`. */
static bool open_describe_channel(struct rpc *rpc, struct error *error)
{
    static const struct channel_handler handler = {.on_line = on_describe_line,
                                                   .on_long_line = on_long_describe_line,
                                                   .max_line = MAX_DESCRIBE_LINE};
    int fd = take_fd(&rpc->describe_fd);
    return fd < 0 ||
           (rpc->describe_channel = channel_open(&rpc->main.loop, fd, fd, &handler, rpc, error));
}

static bool start_service(struct rpc *rpc, struct span params, struct error *error)
{
    struct span json = SPAN_NONE, modules = SPAN_NONE;
    MEMBERS_PICK(params, MEMBER("config", &json), MEMBER("modules", &modules));
    AUTO_FREE char *folder = getcwd(NULL, 0);
    config_free(rpc->config); /* of an attempt that failed */
    rpc->config = json.data ? config_from_json(json, folder ? folder : "/", error)
                            : args_load_config(rpc->args, error);
    return rpc->config && (rpc->main.service = service_open(&rpc->main.loop, rpc->config, error)) &&
           rpc_define_modules(rpc, modules, error) && open_describe_channel(rpc, error);
}

static bool initialize(struct rpc *rpc, struct span params, struct error *error)
{
    if (rpc->main.service)
        return error_as(error, ERROR_CONFLICT, "initialize must come first, and only once");
    if (start_service(rpc, params, error))
        return true;
    /* Requests sent behind it must not fall back on another config's servers and policy. */
    rpc_stop(rpc);
    return false;
}

static void send_result(struct rpc *rpc, struct span id, rpc_method *handled)
{
    jsonrpc_begin_result(&rpc->out, id);
    if (handled == initialize)
        buf_printf(&rpc->out, "{\"protocol\":%d,\"version\":\"" HUTCH_VERSION "\"}",
                   PROTOCOL_VERSION);
    else
        buf_append_text(&rpc->out, "null");
    rpc_send(rpc, rpc->channel);
}

static const struct named_method {
    const char *name;
    enum service_method service_method;
    rpc_method *handle; /* NULL for a method of the service */
} methods[] = {
    {"run", SERVICE_RUN},
    {"resume", SERVICE_RESUME},
    {"describe", SERVICE_DESCRIBE},
    {"listRuns", SERVICE_LIST_RUNS},
    {"getRun", SERVICE_GET_RUN},
    {"cancelRun", SERVICE_CANCEL_RUN},
    {"listGrants", SERVICE_LIST_GRANTS},
    {"revokeGrants", SERVICE_REVOKE_GRANTS},
    {"listSessions", SERVICE_LIST_SESSIONS},
    {"endSession", SERVICE_END_SESSION},
    {"initialize", .handle = initialize},
    {"define", .handle = rpc_define},
    {"forget", .handle = rpc_forget},
    {"cancel", .handle = rpc_cancel},
    {"decide", .handle = rpc_decide},
    {"workers", .handle = rpc_workers},
};

static bool call_method(struct rpc *rpc, const struct named_method *method,
                        const struct jsonrpc_message *message, struct error *error)
{
    if (rpc->is_stopping)
        return error_set(error, "hutch is closing");
    if ((!method->handle || method->handle == initialize) && !message->id.data)
        return error_as(error, ERROR_INVALID, "%s needs an id", method->name);
    if (scan_kind(message->params) == SCAN_ARRAY)
        return error_as(error, ERROR_INVALID, "params must be an object");
    bool needs_service = !method->handle || method->handle == rpc_workers;
    if (needs_service && !rpc->main.service && !start_service(rpc, SPAN_NONE, error))
        return false;
    if (!method->handle)
        return rpc_submit(rpc, rpc->channel, method->service_method, message, error);
    if (!method->handle(rpc, message->params, error))
        return false;
    if (message->id.data)
        send_result(rpc, message->id, method->handle);
    return true;
}

static void dispatch(struct rpc *rpc, const struct jsonrpc_message *message)
{
    const struct named_method *method = methods, *end = methods + COUNT_OF(methods);
    while (method < end && !scan_is(message->method, method->name))
        method++;

    struct error error;
    if (method == end)
        error_set(&error, "there is no method named %.*s", SPAN_ARGS(message->method));
    else if (call_method(rpc, method, message, &error))
        return;

    if (!message->id.data)
        log_notice("ignored a notification: %s", error.message);
    else if (method == end)
        send_protocol_error(rpc, message->id, JSONRPC_METHOD_NOT_FOUND, error.message);
    else
        rpc_send_error(rpc, rpc->channel, message->id, &error);
}

/* The id of a broken reply is one of our calls, and must not be taken for one of the client's. */
static void refuse_broken(struct rpc *rpc, const struct jsonrpc_message *message, int code,
                          const char *why)
{
    bool is_reply = !message->method.data && rpc_settle_call(rpc, message, why);
    send_protocol_error(rpc, is_reply ? SPAN_NONE : message->id, code, why);
}

static void on_line(void *owner, struct span line)
{
    struct rpc *rpc = owner;
    struct jsonrpc_message message;
    struct error error;
    if (line.size == 0)
        return;
    int code = jsonrpc_parse(line, 0, &message, &error);
    if (code)
        refuse_broken(rpc, &message, code, error.message);
    else if (message.kind == JSONRPC_RESULT || message.kind == JSONRPC_ERROR)
        rpc_settle_call(rpc, &message, NULL);
    else
        dispatch(rpc, &message);
}

static void on_long_line(void *rpc, struct span start)
{
    struct jsonrpc_message message = jsonrpc_salvage(start);
    refuse_broken(rpc, &message, JSONRPC_INVALID_REQUEST, "a message may have 1 GiB at most");
}

static void on_end(void *rpc, int cause)
{
    if (cause == ENOMEM)
        stop_with_failure(rpc, "out of memory");
    else
        rpc_stop(rpc);
}

/* Called before hutch opens anything, so that the descriptor can only be the client's. */
static bool read_describe_fd(const struct args *args, int *fd, struct error *error)
{
    int64_t number = -1;
    if (!args_number(args, "describe-fd", STDERR_FILENO + 1, INT32_MAX, &number, error))
        return false;
    *fd = (int)number;
    return *fd < 0 || fcntl(*fd, F_SETFD, FD_CLOEXEC) == 0 ||
           error_as(error, ERROR_INVALID, "--describe-fd %d is not open", *fd);
}

/* Serves until the input ends or a signal comes, then aborts the runs and sends their results. */
static void serve(struct rpc *rpc)
{
    rpc_functions_init(&rpc->functions);
    rpc->main.stops_on_signal = true;
    main_loop_run(&rpc->main);

    rpc->is_stopping = true;
    service_abort_all(rpc->main.service);
    rpc_close_workers(rpc);
    rpc_functions_destroy(&rpc->functions);
    channel_close_when_drained(rpc->channel);
    if (rpc->describe_channel)
        channel_close_when_drained(rpc->describe_channel);
    buf_free(&rpc->out);
}

static int rpc_main(const struct args *args)
{
    static const struct channel_handler handler = {
        .on_line = on_line, .on_long_line = on_long_line, .max_line = MAX_LINE, .on_end = on_end};
    struct error error;
    struct rpc rpc = {.args = args};
    if (!read_describe_fd(args, &rpc.describe_fd, &error) ||
        !main_loop_open(&rpc.main, NULL, &error))
        return command_fail(&error);
    rpc.channel = main_loop_open_stdio(&rpc.main, &handler, &rpc, &error);
    if (rpc.channel)
        serve(&rpc);
    main_loop_close(&rpc.main);
    config_free(rpc.config);
    return !rpc.channel ? command_fail(&error) : rpc.has_failed ? EXIT_ERROR : EXIT_OK;
}

const struct command command_rpc = {
    .name = "rpc",
    .summary = "Serve JSON-RPC on stdio, for SDKs: many runs, with the caller's functions",
    .flags =
        (const struct flag[]){{"describe-fd", "FD", "Also answer describe on this socket"}, {0}},
    .takes_config = true,
    .main = rpc_main,
};

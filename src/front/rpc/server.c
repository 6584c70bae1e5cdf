/* The connection: reading lines, choosing the method, and closing in order. */
#include <errno.h>

#include "base/emit.h"
#include "base/log.h"
#include "base/scan.h"
#include "front/rpc/internal.h"

#define MAX_LINE (1024 * MIB)
#define MAX_BACKLOG (1024 * MIB)

enum {
    PROTOCOL_VERSION = 1,
    CODE_BUSY = -32001,
    CODE_MISSING = -32002,
    CODE_CONFLICT = -32003,
};

static void finish_closing(void *owner)
{
    struct rpc *rpc = owner;
    rpc_abort_all(rpc);
    if (!list_empty(&rpc->jobs))
        return;
    rpc_close_workers(rpc);
    if (rpc->supervisor)
        supervisor_close(rpc->supervisor);
    if (rpc->config)
        config_free(rpc->config);
    rpc_forget_all(rpc);
    channel_close_when_drained(rpc->channel);
    if (rpc->aside)
        channel_close_when_drained(rpc->aside);
    if (rpc->options.describe_fd >= 0)
        close(rpc->options.describe_fd);
    timer_free(rpc->closer);
    buf_free(&rpc->out);
    struct rpc_options options = rpc->options;
    bool succeeded = !rpc->has_failed;
    free(rpc);
    options.on_closed(options.owner, succeeded);
}

/* From the loop, since the caller may be in the middle of a run's callback. */
void rpc_close_if_done(struct rpc *rpc)
{
    if (rpc->stopping)
        timer_start(rpc->closer, 0);
}

void rpc_stop(struct rpc *rpc)
{
    rpc->stopping = true;
    rpc_close_if_done(rpc);
}

static void give_up(struct rpc *rpc, const char *why)
{
    log_notice("closing: %s", why);
    rpc->has_failed = true;
    rpc_stop(rpc);
}

void rpc_send_on(struct rpc *rpc, struct channel *channel)
{
    if (!rpc->out.failed && channel_backlog(channel) <= MAX_BACKLOG) {
        channel_write_line(channel, buf_span(&rpc->out));
    } else if (!rpc->stopping) {
        /* A client that missed a message would wait for ever. */
        give_up(rpc, rpc->out.failed ? "out of memory" : "the client does not read");
    }
    if (rpc->out.failed || rpc->out.capacity > 2 * MIB)
        buf_free(&rpc->out);
    buf_truncate(&rpc->out, 0);
}

void rpc_send(struct rpc *rpc)
{
    rpc_send_on(rpc, rpc->channel);
}

void rpc_send_object(struct rpc *rpc)
{
    buf_append_char(&rpc->out, '}');
    jsonrpc_end(&rpc->out);
    rpc_send(rpc);
}

void rpc_send_null(struct rpc *rpc, struct span id)
{
    if (!id.data)
        return;
    jsonrpc_begin_result(&rpc->out, id);
    buf_append(&rpc->out, SPAN("null"));
    jsonrpc_end(&rpc->out);
    rpc_send(rpc);
}

static void refuse(struct rpc *rpc, struct span id, int code, const char *message)
{
    jsonrpc_write_error(&rpc->out, id, code, message, SPAN_NONE);
    rpc_send(rpc);
}

void rpc_send_error_on(struct rpc *rpc, struct channel *channel, struct span id,
                       const struct error *error)
{
    static const int codes[] = {
        [ERROR_FAILED] = JSONRPC_INTERNAL_ERROR,
        [ERROR_INVALID] = JSONRPC_INVALID_PARAMS,
        [ERROR_BUSY] = CODE_BUSY,
        [ERROR_MISSING] = CODE_MISSING,
        [ERROR_CONFLICT] = CODE_CONFLICT,
    };
    jsonrpc_write_error(&rpc->out, id, codes[error->kind], error->message, SPAN_NONE);
    rpc_send_on(rpc, channel);
}

void rpc_send_error(struct rpc *rpc, struct span id, const struct error *error)
{
    rpc_send_error_on(rpc, rpc->channel, id, error);
}

static struct config *choose_config(struct rpc *rpc, struct span params, struct error *error)
{
    struct span config = scan_member(params, "config");
    if (scan_is_unset(config))
        return rpc->options.load_config(rpc->options.owner, error);
    AUTO_FREE char *folder = getcwd(NULL, 0);
    return config_from_json(config, folder ? folder : "/", error);
}

static bool open_supervisor(struct rpc *rpc, struct span params, struct error *error)
{
    struct config *config = choose_config(rpc, params, error);
    rpc->supervisor = config ? supervisor_open(rpc->loop, config, error) : NULL;
    if (rpc->supervisor)
        rpc->config = config;
    else if (config)
        config_free(config);
    return rpc->supervisor && rpc_define_modules(rpc, scan_member(params, "modules"), error) &&
           rpc_open_aside(rpc, error);
}

static bool initialize(struct rpc *rpc, const struct jsonrpc_message *message, struct error *error)
{
    if (rpc->supervisor)
        return error_as(error, ERROR_CONFLICT, "initialize must come first, and only once");
    if (!open_supervisor(rpc, message->params, error)) {
        /* Requests sent behind it must not fall back on another config's servers and policy. */
        rpc_stop(rpc);
        return false;
    }
    jsonrpc_begin_result(&rpc->out, message->id);
    buf_append_char(&rpc->out, '{');
    emit_integer_field(&rpc->out, "protocol", PROTOCOL_VERSION);
    emit_text_field(&rpc->out, "version", HUTCH_VERSION);
    rpc_send_object(rpc);
    return true;
}

static const struct method {
    const char *name;
    rpc_method *handle;
    bool needs_id, needs_supervisor;
} methods[] = {
    {"run", rpc_run, .needs_id = true, .needs_supervisor = true},
    {"resume", rpc_resume, .needs_id = true, .needs_supervisor = true},
    {"describe", rpc_describe, .needs_id = true, .needs_supervisor = true},
    {"initialize", initialize, .needs_id = true},
    {"define", rpc_define},
    {"forget", rpc_forget},
    {"cancel", rpc_cancel},
    {"decide", rpc_decide},
    {"workers", rpc_workers, .needs_supervisor = true},
};

static bool invoke(struct rpc *rpc, const struct method *method,
                   const struct jsonrpc_message *message, struct error *error)
{
    if (rpc->stopping)
        return error_set(error, "hutch is closing");
    if (method->needs_id && !message->id.data)
        return error_as(error, ERROR_INVALID, "%s needs an id", method->name);
    if (scan_kind(message->params) == SCAN_ARRAY)
        return error_as(error, ERROR_INVALID, "params must be an object");
    if (method->needs_supervisor && !rpc->supervisor && !open_supervisor(rpc, SPAN_NONE, error))
        return false;
    return method->handle(rpc, message, error);
}

static void dispatch(struct rpc *rpc, const struct jsonrpc_message *message)
{
    const struct method *method = methods, *end = methods + COUNT_OF(methods);
    while (method < end && !scan_is(message->method, method->name))
        method++;

    struct error error;
    if (method == end)
        error_set(&error, "there is no method named %.*s", SPAN_ARGS(message->method));
    else if (invoke(rpc, method, message, &error))
        return;

    if (!message->id.data)
        log_notice("ignored a notification: %s", error.message);
    else if (method == end)
        refuse(rpc, message->id, JSONRPC_METHOD_NOT_FOUND, error.message);
    else
        rpc_send_error(rpc, message->id, &error);
}

/* The id of a broken reply is one of our calls, and must not be taken for one of the client's. */
static void refuse_broken(struct rpc *rpc, const struct jsonrpc_message *message, int code,
                          const char *why)
{
    int64_t number = 0;
    if (!message->method.data)
        scan_integer(message->id, &number);
    struct call *call = host_tickets_redeem(&rpc->tickets, number);
    if (call)
        call_fail(call, "Error", "the host's reply cannot be read: %s", why);
    refuse(rpc, call ? SPAN_NONE : message->id, code, why);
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
        rpc_settle_call(rpc, &message);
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
        give_up(rpc, "out of memory");
    else
        rpc_stop(rpc);
}

struct rpc *rpc_open(uv_loop_t *loop, const struct rpc_options *options, struct error *error)
{
    static const struct channel_handler handler = {
        .on_line = on_line, .on_long_line = on_long_line, .max_line = MAX_LINE, .on_end = on_end};
    struct rpc *rpc = malloc(sizeof *rpc);
    struct timer *closer = rpc ? timer_new(loop, finish_closing, rpc) : NULL;
    if (!closer) {
        free(rpc);
        error_no_memory(error);
        return NULL;
    }
    *rpc = (struct rpc){.loop = loop, .options = *options, .closer = closer};
    list_init(&rpc->sets);
    list_init(&rpc->jobs);
    host_tickets_init(&rpc->tickets);
    rpc->channel = channel_open(loop, options->read_fd, options->write_fd, &handler, rpc, error);
    if (rpc->channel)
        return rpc;
    timer_free(closer);
    free(rpc);
    return NULL;
}

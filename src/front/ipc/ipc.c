#include "front/ipc/ipc.h"

#include <inttypes.h>

#include "base/channel.h"
#include "base/emit.h"
#include "base/scan.h"
#include "base/timer.h"
#include "front/ipc/tools.h"
#include "providers/host_tickets.h"
#include "run/leftovers.h"

#define CALL_ID_PREFIX "tool_"

struct ipc {
    const struct supervisor *supervisor;
    struct ipc_options options;
    struct channel *channel;
    struct host_set *tools;
    struct host_tickets tickets;
    struct run *run;
    struct timer *closer;
    struct error fault; /* why the run was aborted, if the parent's input is to blame */
    bool input_ended, finished, succeeded;
};

static void begin_message(struct buf *out, const char *type)
{
    buf_append_char(out, '{');
    emit_text_field(out, "type", type);
}

static bool send_message(struct ipc *ipc, struct buf *message)
{
    buf_append_char(message, '}');
    if (!message->failed)
        channel_write_line(ipc->channel, buf_span(message));
    return !message->failed;
}

static void close_ipc(void *owner)
{
    struct ipc *ipc = owner;
    struct ipc_options options = ipc->options;
    bool succeeded = ipc->succeeded;
    channel_close_when_drained(ipc->channel);
    host_set_release(ipc->tools);
    timer_free(ipc->closer);
    free(ipc);
    options.on_closed(options.owner, succeeded);
}

static bool finish(struct ipc *ipc, struct buf *last_message)
{
    ipc->finished = true;
    timer_start(ipc->closer, 0);
    return send_message(ipc, last_message);
}

static void finish_with_error(struct ipc *ipc, struct span text)
{
    AUTO_BUF struct buf message = {0};
    begin_message(&message, "error");
    emit_string_field(&message, "error", text);
    finish(ipc, &message);
}

static void give_up(struct ipc *ipc, const char *why)
{
    if (ipc->finished || ipc->fault.message[0])
        return;
    error_set(&ipc->fault, "%s", why);
    if (ipc->run)
        run_abort(ipc->run);
    else
        finish_with_error(ipc, span_of(why));
}

void ipc_stop(struct ipc *ipc)
{
    give_up(ipc, "the worker was told to stop");
}

/* The protocol's result has no place for dropped work, so it goes as a last log line. */
static void warn_of_dropped_work(struct ipc *ipc, struct span leftovers)
{
    AUTO_BUF struct buf text = {0}, message = {0};
    leftovers_list_dropped(&text, leftovers, "\n- ", "");
    if (!text.size)
        return;
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "Dropped when the run ended:%s", buf_text(&text));
    begin_message(&message, "log");
    emit_text_field(&message, "level", "warn");
    emit_string_field(&message, "data", buf_span(&line));
    send_message(ipc, &message);
}

static void on_done(void *owner, const struct run_result *result)
{
    struct ipc *ipc = owner;
    const struct run_error *error = &result->error;
    ipc->run = NULL;
    warn_of_dropped_work(ipc, result->leftovers);
    if (result->status == RUN_OK) {
        AUTO_BUF struct buf message = {0};
        begin_message(&message, "result");
        if (!result->returned_nothing)
            emit_json_field(&message, "data", result->value.json);
        ipc->succeeded = finish(ipc, &message);
    } else if (ipc->fault.message[0]) {
        finish_with_error(ipc, span_of(ipc->fault.message));
    } else {
        finish_with_error(ipc, buf_span(error->message.size ? &error->message : &error->name));
    }
}

/* A lone argument stands for itself; any other number of them is an array. */
static struct span log_data(struct span arguments)
{
    struct scan_cursor cursor = scan_enter(arguments);
    struct span first, second;
    return scan_next_item(&cursor, &first) && !scan_next_item(&cursor, &second) ? first : arguments;
}

static void on_log(void *ipc, const struct log_entry *entry)
{
    AUTO_BUF struct buf message = {0};
    begin_message(&message, "log");
    emit_text_field(&message, "level",
                    log_level_name(entry->level == LOG_LEVEL_INFO ? LOG_LEVEL_LOG : entry->level));
    if (entry->arguments.size)
        emit_json_field(&message, "data", log_data(entry->arguments));
    else
        emit_string_field(&message, "data", entry->text);
    send_message(ipc, &message);
}

static void fail_unanswerable(struct call *call)
{
    call_fail(call, "Error", "the parent has closed its side, so no tool can answer");
}

static void send_call(void *owner, const struct host_function *function, struct call *call)
{
    struct ipc *ipc = owner;
    if (ipc->input_ended) {
        fail_unanswerable(call);
        return;
    }
    int64_t number = host_tickets_issue(&ipc->tickets, call);
    if (!number)
        return;
    AUTO_BUF struct buf message = {0};
    begin_message(&message, "tool_call");
    emit_key(&message, "id");
    buf_printf(&message, "\"" CALL_ID_PREFIX "%" PRId64 "\"", number);
    emit_text_field(&message, "toolName", function->name);
    if (call_input(call).json.size)
        emit_json_field(&message, "params", call_input(call).json);
    if (!send_message(ipc, &message))
        call_fail(host_tickets_redeem(&ipc->tickets, number), "Error", "out of memory");
}

/* The protocol cannot say so: the parent's answer will find nothing. */
static void cancel_call(void *owner, struct call *call)
{
    (void)owner;
    host_tickets_void(call);
}

static struct call *redeem(struct ipc *ipc, struct span message)
{
    AUTO_FREE char *id = scan_text(scan_member(message, "id"));
    int64_t number = 0;
    if (span_starts_with(span_of(id), SPAN(CALL_ID_PREFIX)))
        scan_integer(span_of(id + strlen(CALL_ID_PREFIX)), &number);
    return host_tickets_redeem(&ipc->tickets, number);
}

static bool is_truthy(struct span value)
{
    return value.data && !span_is(value, "null") && !span_is(value, "false") &&
           !span_is(value, "0") && !span_is(value, "\"\"");
}

static void settle_call(struct ipc *ipc, struct span message)
{
    struct call *call = redeem(ipc, message);
    if (!call)
        return;
    struct span error = scan_member(message, "error");
    if (!is_truthy(error)) {
        call_resolve(call, (struct value){.json = scan_member(message, "result")});
        return;
    }
    AUTO_BUF struct buf text = {0};
    if (!scan_string(error, &text) && !scan_string(scan_member(error, "message"), &text))
        buf_append(&text, error);
    call_reject(call, &(struct call_error){.message = buf_span(&text)});
}

static bool execute(struct ipc *ipc, struct span message, struct error *error)
{
    static const struct host_ops ops = {.call = send_call, .cancel = cancel_call};
    static const struct run_observer observer = {.on_log = on_log, .on_done = on_done};
    AUTO_BUF struct buf code = {0};
    if (!scan_string(scan_member(message, "code"), &code))
        return error_as(error, ERROR_INVALID, "code must be a string");
    ipc->tools = host_set_new(&ops, ipc);
    if (!ipc->tools || code.failed)
        return error_no_memory(error);
    if (!ipc_read_tools(ipc->tools, scan_member(message, "tools"), error))
        return false;

    struct run_request request = supervisor_request(ipc->supervisor);
    request.code = buf_span(&code);
    request.freeze = request.log_arguments = true;
    request.observer = &observer;
    request.owner = ipc;
    AUTO_FREE struct provider **providers = host_set_offer(ipc->tools, &request, error);
    /* The protocol's guests have no fetch, and a much used server goes by that name. */
    for (size_t at = 0; providers && at < request.provider_count; at++)
        if (strcmp(providers[at]->ident, "fetch") == 0)
            providers[at]->replaces_global = true;
    ipc->run = providers ? run_start(&ipc->supervisor->context, &request, error) : NULL;
    return ipc->run != NULL;
}

/* Messages of other types, such as Node's own, mean nothing to a worker. */
static void on_line(void *owner, struct span line)
{
    struct ipc *ipc = owner;
    struct error error;
    if (ipc->finished || line.size == 0)
        return;
    if (!scan_validate(line, 0, &error)) {
        error_wrap(&error, "the parent's message is not JSON");
        give_up(ipc, error.message);
        return;
    }
    struct span type = scan_member(line, "type");
    if (scan_is(type, "tool_result"))
        settle_call(ipc, line);
    else if (scan_is(type, "execute") && !ipc->run && !execute(ipc, line, &error))
        give_up(ipc, error.message);
}

static void on_long_line(void *ipc, struct span start)
{
    (void)start;
    give_up(ipc, "the parent's message has more than 1 GiB");
}

static void on_end(void *owner, int cause)
{
    struct ipc *ipc = owner;
    bool can_still_write = !cause && ipc->options.read_fd != ipc->options.write_fd;
    ipc->input_ended = true;
    if (!ipc->run || !can_still_write) {
        give_up(ipc, ipc->run ? "the parent has gone" : "the input ended before `execute`");
        return;
    }
    struct call *call;
    while ((call = host_tickets_redeem_oldest(&ipc->tickets)))
        fail_unanswerable(call);
}

struct ipc *ipc_open(const struct supervisor *supervisor, const struct ipc_options *options,
                     struct error *error)
{
    static const struct channel_handler handler = {
        .on_line = on_line, .on_long_line = on_long_line, .max_line = 1024 * MIB, .on_end = on_end};
    uv_loop_t *loop = supervisor->context.loop;
    struct ipc *ipc = malloc(sizeof *ipc);
    struct timer *closer = ipc ? timer_new(loop, close_ipc, ipc) : NULL;
    if (!closer) {
        free(ipc);
        error_no_memory(error);
        return NULL;
    }
    *ipc = (struct ipc){.supervisor = supervisor, .options = *options, .closer = closer};
    host_tickets_init(&ipc->tickets);
    ipc->channel = channel_open(loop, options->read_fd, options->write_fd, &handler, ipc, error);
    if (!ipc->channel) {
        timer_free(closer);
        free(ipc);
        return NULL;
    }
    channel_write_line(ipc->channel, SPAN("{\"type\":\"ready\"}"));
    return ipc;
}

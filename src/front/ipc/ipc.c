/* hutch ipc: one run for a parent that speaks the subprocess-worker protocol of docs/ipc.md. */
#include <fcntl.h>
#include <inttypes.h>

#include "base/emit.h"
#include "base/members.h"
#include "front/cli/commands.h"
#include "front/cli/main_loop.h"
#include "front/ipc/tools.h"
#include "providers/host_calls.h"
#include "run/leftovers.h"

#define CALL_ID_PREFIX "tool_"
/* The protocol has no caps on calls or logs, so a program that was written for it meets none. */
#define WORKER_CONFIG                                                               \
    "{\"pool\":{\"size\":1},\"caps\":{\"maxOps\":100000,\"maxConcurrentOps\":1024," \
    "\"maxLogLines\":100000,\"maxLogChars\":16777216}}"

struct ipc {
    struct main_loop main;
    struct service_client client;
    struct service_request request;
    struct channel *channel;
    int node_fd; /* of Node's channel, one socket for both directions; -1 for stdin and stdout */
    struct host_calls calls;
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

static bool send_last_message(struct ipc *ipc, struct buf *last_message)
{
    ipc->finished = true;
    service_request_destroy(&ipc->request);
    main_loop_stop(&ipc->main);
    return send_message(ipc, last_message);
}

static void finish_with_error(struct ipc *ipc, struct span text)
{
    AUTO_BUF struct buf message = {0};
    begin_message(&message, "error");
    emit_string_field(&message, "error", text);
    send_last_message(ipc, &message);
}

static void abort_with_fault(struct ipc *ipc, const char *why)
{
    if (ipc->finished || ipc->fault.message[0])
        return;
    error_set(&ipc->fault, "%s", why);
    if (ipc->request.run)
        service_request_abort(&ipc->request);
    else
        finish_with_error(ipc, span_of(why));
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
    struct ipc *ipc = CONTAINER_OF(owner, struct ipc, request);
    const struct run_error *error = &result->error;
    warn_of_dropped_work(ipc, result->leftovers);
    if (result->status == RUN_OK) {
        AUTO_BUF struct buf message = {0};
        begin_message(&message, "result");
        if (!result->returned_nothing)
            emit_json_field(&message, "data", result->value.json);
        ipc->succeeded = send_last_message(ipc, &message);
    } else if (ipc->fault.message[0]) {
        finish_with_error(ipc, span_of(ipc->fault.message));
    } else {
        finish_with_error(ipc, buf_span(error->message.size ? &error->message : &error->name));
    }
}

static void on_refused(void *owner, const struct error *error)
{
    finish_with_error(CONTAINER_OF(owner, struct ipc, request), span_of(error->message));
}

/* A lone argument stands for itself; any other number of them is an array. */
static struct span log_data(struct span arguments)
{
    struct scan_cursor cursor = scan_enter(arguments);
    struct span first, second;
    return scan_next_item(&cursor, &first) && !scan_next_item(&cursor, &second) ? first : arguments;
}

static void on_log(void *owner, const struct log_entry *entry)
{
    struct ipc *ipc = CONTAINER_OF(owner, struct ipc, request);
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
    int64_t number = host_calls_add(&ipc->calls, call);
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
        call_fail(host_calls_take(&ipc->calls, number), "Error", "out of memory");
}

/* The protocol has no cancellation, so the parent's answer will just be ignored. */
static void cancel_call(void *owner, struct call *call)
{
    (void)owner;
    host_calls_forget(call);
}

static bool is_truthy(struct span value)
{
    return value.data && !span_is(value, "null") && !span_is(value, "false") &&
           !span_is(value, "0") && !span_is(value, "\"\"");
}

static void settle_call(struct ipc *ipc, struct span message)
{
    AUTO_FREE char *id = NULL;
    struct span result = SPAN_NONE, error = SPAN_NONE;
    MEMBERS_PICK(message, MEMBER("id", &id), MEMBER("result", &result, .keeps_null = true),
                 MEMBER("error", &error));
    int64_t number = 0;
    if (span_starts_with(span_of(id), SPAN(CALL_ID_PREFIX)))
        scan_integer(span_of(id + strlen(CALL_ID_PREFIX)), &number);
    struct call *call = host_calls_take(&ipc->calls, number);
    bool threw = is_truthy(error);
    MEMBERS_PICK(error, MEMBER("message", &error, .kind = SCAN_STRING));
    if (call && threw)
        call_reject_json(call, error, SPAN_NONE);
    else if (call)
        call_resolve(call, (struct value){.json = result});
}

static void execute(struct ipc *ipc, struct span message)
{
    static const struct host_ops ops = {.call = send_call, .cancel = cancel_call};
    static const struct service_handler handler = {
        {.on_log = on_log, .on_done = on_done, .on_refused = on_refused}};
    struct service_request *request = &ipc->request;
    struct error error;
    service_request_init(request, &ipc->client, SERVICE_RUN, &handler);
    service_request_read(request, message);
    request->settings.strict = request->settings.freeze = request->settings.log_arguments = true;
    request->functions = host_set_new(&ops, ipc);
    if (!(request->functions
              ? ipc_read_tools(request->functions, scan_member(message, "tools"), &error)
              : error_no_memory(&error)))
        service_request_fail(request, &error);
    service_request_submit(request);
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
        abort_with_fault(ipc, error.message);
        return;
    }
    struct span type = scan_member(line, "type");
    if (scan_is(type, "tool_result"))
        settle_call(ipc, line);
    else if (scan_is(type, "execute") && !ipc->request.run)
        execute(ipc, line);
}

static void on_long_line(void *ipc, struct span start)
{
    (void)start;
    abort_with_fault(ipc, "the parent's message has more than 1 GiB");
}

static void on_end(void *owner, int cause)
{
    struct ipc *ipc = owner;
    bool can_still_write = !cause && ipc->node_fd < 0;
    ipc->input_ended = true;
    if (!ipc->request.run || !can_still_write) {
        abort_with_fault(ipc, ipc->request.run ? "the parent has gone"
                                               : "the input ended before `execute`");
        return;
    }
    struct call *call;
    while ((call = host_calls_take_oldest(&ipc->calls)))
        fail_unanswerable(call);
}

/* The parent decides what the code may call, so the user's own config is read only if named. */
static struct config *choose_config(const struct args *args, struct error *error)
{
    if (args_flag(args, "config"))
        return args_load_config(args, error);
    struct config *config = config_from_json(SPAN(WORKER_CONFIG), "/", error);
    if (!config || args_apply_run_flags(args, config, error))
        return config;
    config_free(config);
    return NULL;
}

static bool find_node_channel(int *channel_fd, struct error *error)
{
    const char *number = getenv("NODE_CHANNEL_FD");
    const char *mode = getenv("NODE_CHANNEL_SERIALIZATION_MODE");
    if (!number)
        return true;
    if (mode && strcmp(mode, "json") != 0)
        return error_as(error, ERROR_INVALID, "Node's channel must have the serialization 'json'");

    int64_t fd = -1;
    if (!scan_integer(span_of(number), &fd) || fd < 0 || fd > INT32_MAX ||
        fcntl((int)fd, F_SETFD, FD_CLOEXEC) != 0)
        return error_as(error, ERROR_INVALID, "NODE_CHANNEL_FD names no open descriptor");
    *channel_fd = fcntl((int)fd, F_DUPFD_CLOEXEC, 0);
    return *channel_fd >= 0 || error_errno(error, "cannot use Node's channel");
}

static bool serve(struct ipc *ipc, struct error *error)
{
    static const struct channel_handler handler = {
        .on_line = on_line, .on_long_line = on_long_line, .max_line = 1024 * MIB, .on_end = on_end};
    int fd = ipc->node_fd;
    ipc->channel = fd < 0 ? main_loop_open_stdio(&ipc->main, &handler, ipc, error)
                          : channel_open(&ipc->main.loop, fd, fd, &handler, ipc, error);
    if (!ipc->channel)
        return false;
    ipc->client = service_client_for(ipc->main.service, FRONT_IPC);
    for (size_t at = 0; at < ipc->client.defaults.provider_count; at++) {
        struct provider *provider = ipc->client.defaults.providers[at];
        provider->replaces_global |= ipc_replaces_global(provider->ident);
    }
    host_calls_init(&ipc->calls);
    channel_write_line(ipc->channel, SPAN("{\"type\":\"ready\"}"));
    ipc->main.stops_on_signal = true;
    main_loop_run(&ipc->main);
    abort_with_fault(ipc, "the worker was told to stop");
    service_await_idle(ipc->main.service);
    channel_close_when_drained(ipc->channel);
    return true;
}

static int ipc_main(const struct args *args)
{
    struct error error;
    struct ipc ipc = {.node_fd = -1};
    /* Node's channel is found first, while no descriptor of our own can be mistaken for it. */
    struct config *config =
        find_node_channel(&ipc.node_fd, &error) ? choose_config(args, &error) : NULL;
    bool is_open = config && main_loop_open(&ipc.main, config, &error);
    bool has_served = is_open && serve(&ipc, &error);
    if (is_open)
        main_loop_close(&ipc.main);
    config_free(config);
    return !has_served ? command_fail(&error) : ipc.succeeded ? EXIT_OK : EXIT_ERROR;
}

const struct command command_ipc = {
    .name = "ipc",
    .summary = "Stand in for a Node subprocess worker, for one run",
    .takes_config = true,
    .runs_programs = true,
    .main = ipc_main,
};

/* The requests that go to the service, and what the client is told while they are under way. */
#include "base/emit.h"
#include "base/scan.h"
#include "front/rpc/rpc.h"

/* How long a client that blocks on the describe channel waits for the servers' catalogs. */
#define BLOCKING_DESCRIBE_TIMEOUT_MS 5000

static struct rpc_request *request_of(void *owner)
{
    return CONTAINER_OF(owner, struct rpc_request, service);
}

static void free_request(struct rpc_request *request)
{
    service_request_destroy(&request->service);
    buf_free(&request->id);
    free(request);
}

/* Starts a notification about the request, up to the value of `key`. */
static struct buf *begin_event(const struct rpc_request *request, const char *method,
                               const char *key)
{
    struct buf *out = &request->rpc->out;
    jsonrpc_begin_notification(out, method);
    buf_append_char(out, '{');
    emit_json_field(out, "run", buf_span(&request->id));
    emit_key(out, key);
    return out;
}

static void on_log(void *owner, const struct log_entry *entry)
{
    struct rpc_request *request = request_of(owner);
    log_entry_emit(begin_event(request, "log", "log"), entry);
    rpc_send_object(request->rpc);
}

static void on_call(void *owner, const struct call_record *call)
{
    struct rpc_request *request = request_of(owner);
    if (request->has_asked && call->decision == DECISION_REJECTED) {
        emit_integer(begin_event(request, "cancelApproval", "seq"), call->seq);
        rpc_send_object(request->rpc);
    }
    if (request->reports_calls) {
        call_record_emit(begin_event(request, "callEnded", "call"), call);
        rpc_send_object(request->rpc);
    }
}

static void on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    struct rpc_request *request = request_of(owner);
    request->has_asked = true;
    struct buf *out = begin_event(request, "approval", "calls");
    buf_append_char(out, '[');
    for (size_t index = 0; index < count; index++) {
        emit_item(out);
        call_record_emit_pending(out, run_id(request->service.run), calls[index]);
    }
    buf_append_char(out, ']');
    rpc_send_object(request->rpc);
}

static void on_done(void *owner, const struct run_result *result)
{
    struct rpc_request *request = request_of(owner);
    jsonrpc_begin_result(&request->rpc->out, buf_span(&request->id));
    run_result_emit(&request->rpc->out, result);
    rpc_send(request->rpc, request->channel);
    free_request(request);
}

static void on_reply(void *owner, struct buf *reply)
{
    struct rpc_request *request = request_of(owner);
    struct buf *out = &request->rpc->out;
    jsonrpc_begin_result(out, buf_span(&request->id));
    if (request->service.method == SERVICE_DESCRIBE) {
        buf_append_char(out, '{');
        emit_string_field(out, "declarations", buf_span(reply));
        buf_append_char(out, '}');
    } else {
        buf_append(out, buf_span(reply));
    }
    rpc_send(request->rpc, request->channel);
    free_request(request);
}

static void on_refused(void *owner, const struct error *error)
{
    struct rpc_request *request = request_of(owner);
    rpc_send_error(request->rpc, request->channel, buf_span(&request->id), error);
    free_request(request);
}

static struct rpc_request *find_request(struct rpc *rpc, struct span id)
{
    if (!rpc->main.service)
        return NULL;
    LIST_EACH(link, &rpc->main.service->requests) {
        struct rpc_request *request = CONTAINER_OF(link, struct rpc_request, service.link);
        if (request->channel == rpc->channel && span_equals(buf_span(&request->id), id))
            return request;
    }
    return NULL;
}

static void read_events(struct rpc_request *request)
{
    static const struct error unknown = {ERROR_INVALID,
                                         "events must list \"log\" or \"callEnded\""};
    struct scan_cursor cursor = scan_enter(request->service.params.events);
    for (struct span event; scan_next_item(&cursor, &event);) {
        if (scan_is(event, "log"))
            request->service.handler.observer.on_log = on_log;
        else if (scan_is(event, "callEnded"))
            request->reports_calls = true;
        else
            service_request_fail(&request->service, &unknown);
    }
}

bool rpc_submit(struct rpc *rpc, struct channel *channel, enum service_method method,
                const struct jsonrpc_message *message, struct error *error)
{
    static const struct service_handler handler = {{.on_call = on_call,
                                                    .on_approval = on_approval,
                                                    .on_done = on_done,
                                                    .on_refused = on_refused},
                                                   .on_reply = on_reply};
    AUTO_BUF struct buf id = {0};
    buf_append(&id, message->id);
    struct rpc_request *request = id.failed ? NULL : malloc(sizeof *request);
    if (!request)
        return error_no_memory(error);
    *request = (struct rpc_request){.rpc = rpc, .channel = channel, .id = buf_move(&id)};
    service_request_init(&request->service, &rpc->client, method, &handler);
    service_request_read(&request->service, message->params);
    rpc_resolve_set(rpc, &request->service);
    read_events(request);
    if (channel == rpc->describe_channel)
        request->service.catalog_timeouts.most_ms = BLOCKING_DESCRIBE_TIMEOUT_MS;
    service_request_submit(&request->service);
    return true;
}

/* Here and in rpc_decide, a run that is not found has ended while the message was on its way. */
bool rpc_cancel(struct rpc *rpc, struct span params, struct error *error)
{
    (void)error;
    struct rpc_request *request = find_request(rpc, scan_member(params, "run"));
    if (request)
        service_request_abort(&request->service);
    return true;
}

bool rpc_decide(struct rpc *rpc, struct span params, struct error *error)
{
    struct rpc_request *request = find_request(rpc, scan_member(params, "run"));
    struct run *run = request ? request->service.run : NULL;
    struct answers answers = {0};
    bool ok = !run || answers_read(&answers, run_id(run), params, error);
    for (size_t index = 0; ok && index < answers.count; index++)
        run_decide(run, &answers.items[index]);
    answers_free(&answers);
    return ok;
}

/* The requests that take time, and what the client is told while they do. */
#include "base/emit.h"
#include "base/scan.h"
#include "front/rpc/internal.h"
#include "front/run_options.h"
#include "run/api.h"
#include "run/stored.h"

#define BLOCKED_CLIENT_PATIENCE_MS 5000

static void free_job(struct rpc_job *job)
{
    list_remove(&job->link);
    rpc_close_if_done(job->rpc);
    host_set_release(job->set);
    free(job->providers);
    buf_free(&job->id);
    free(job);
}

/* Starts a notification about the job, up to the value of `key`. */
static struct buf *begin_event(const struct rpc_job *job, const char *method, const char *key)
{
    struct buf *out = &job->rpc->out;
    jsonrpc_begin_notification(out, method);
    buf_append_char(out, '{');
    emit_json_field(out, "run", buf_span(&job->id));
    emit_key(out, key);
    return out;
}

static void on_log(void *owner, const struct log_entry *entry)
{
    struct rpc_job *job = owner;
    log_entry_emit(begin_event(job, "log", "log"), entry);
    rpc_send_object(job->rpc);
}

static void on_call(void *owner, const struct call_record *call)
{
    struct rpc_job *job = owner;
    if (job->has_asked && call->decision == DECISION_REJECTED) {
        emit_integer(begin_event(job, "cancelApproval", "seq"), call->seq);
        rpc_send_object(job->rpc);
    }
    if (job->reports_calls) {
        call_record_emit(begin_event(job, "callEnded", "call"), call);
        rpc_send_object(job->rpc);
    }
}

static void on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    struct rpc_job *job = owner;
    job->has_asked = true;
    struct buf *out = begin_event(job, "approval", "calls");
    buf_append_char(out, '[');
    for (size_t index = 0; index < count; index++) {
        emit_item(out);
        call_record_emit_pending(out, run_id(job->run), calls[index]);
    }
    buf_append_char(out, ']');
    rpc_send_object(job->rpc);
}

static void on_done(void *owner, const struct run_result *result)
{
    struct rpc_job *job = owner;
    jsonrpc_begin_result(&job->rpc->out, buf_span(&job->id));
    run_result_emit(&job->rpc->out, result);
    jsonrpc_end(&job->rpc->out);
    rpc_send(job->rpc);
    free_job(job);
}

static void on_refused(void *owner, const struct error *error)
{
    struct rpc_job *job = owner;
    rpc_send_error_on(job->rpc, job->channel, buf_span(&job->id), error);
    free_job(job);
}

static struct rpc_job *find_job(struct rpc *rpc, struct span id)
{
    LIST_EACH(link, &rpc->jobs) {
        struct rpc_job *job = CONTAINER_OF(link, struct rpc_job, link);
        if (job->channel == rpc->channel && span_equals(buf_span(&job->id), id))
            return job;
    }
    return NULL;
}

/* With a request that has the config's providers and the client's functions. */
static struct rpc_job *new_job(struct rpc *rpc, const struct jsonrpc_message *message,
                               struct error *error)
{
    struct rpc_job *job = malloc(sizeof *job);
    if (!job) {
        error_no_memory(error);
        return NULL;
    }
    *job = (struct rpc_job){
        .rpc = rpc,
        .channel = rpc->channel,
        .request = rpc->base,
        .observer = {.on_call = on_call,
                     .on_approval = on_approval,
                     .on_done = on_done,
                     .on_refused = on_refused},
    };
    job->request.observer = &job->observer;
    job->request.owner = job;
    job->request.origin = SPAN("{\"front\":\"rpc\"}");
    list_append(&rpc->jobs, &job->link);
    buf_append(&job->id, message->id);

    if (job->id.failed)
        error_no_memory(error);
    else
        job->set = rpc_resolve_set(rpc, scan_member(message->params, "functions"), error);
    if (job->set)
        job->providers = host_set_offer(job->set, &job->request, error);
    if (job->providers)
        return job;
    free_job(job);
    return NULL;
}

static bool read_events(struct rpc_job *job, struct span params, struct error *error)
{
    struct span events = scan_member(params, "events"), event;
    bool known = scan_kind(events) == SCAN_ARRAY || scan_is_unset(events);
    struct scan_cursor cursor = scan_enter(events);
    while (known && scan_next_item(&cursor, &event)) {
        if (scan_is(event, "log"))
            job->observer.on_log = on_log;
        else if (scan_is(event, "callEnded"))
            job->reports_calls = true;
        else
            known = false;
    }
    return known || error_as(error, ERROR_INVALID, "events must list \"log\" or \"callEnded\"");
}

static struct run *start_run(struct rpc_job *job, struct span params, struct error *error)
{
    static const char *const own[] = {"code", "input", "tagged", "functions", "events", NULL};
    struct run_options options;
    if (!run_options_read(&options, &job->request, params, own, error))
        return NULL;

    AUTO_BUF struct buf code = {0};
    if (!scan_string(scan_member(params, "code"), &code)) {
        error_as(error, ERROR_INVALID, "code must be a string");
        return NULL;
    }
    if (code.failed) {
        error_no_memory(error);
        return NULL;
    }
    struct run_request request = job->request;
    request.code = buf_span(&code);
    request.input.json = scan_member(params, "input");
    request.input.tagged = scan_is_true(scan_member(params, "tagged"));
    return run_start(&job->rpc->supervisor->context, &request, error);
}

static struct run *resume_run(struct rpc_job *job, struct span params, struct error *error)
{
    static const char *const own[] = {"runId", DECISION_KEYS, "functions", "events", NULL};
    struct run_options options;
    if (!run_options_read(&options, &job->request, params, own, error))
        return NULL;

    AUTO_FREE char *id = scan_text(scan_member(params, "runId"));
    struct answers answers = {0};
    struct run *run = NULL;
    if (!id)
        error_as(error, ERROR_INVALID, "runId must be a string");
    else if (answers_read(&answers, id, params, error))
        run = run_resume(&job->rpc->supervisor->context, &job->request, id, &answers, error);
    answers_free(&answers);
    return run;
}

static bool launch(struct rpc *rpc, const struct jsonrpc_message *message,
                   struct run *(*start)(struct rpc_job *, struct span, struct error *),
                   struct error *error)
{
    struct rpc_job *job = new_job(rpc, message, error);
    if (!job)
        return false;
    if (read_events(job, message->params, error))
        job->run = start(job, message->params, error);
    if (job->run)
        return true;
    free_job(job);
    return false;
}

bool rpc_run(struct rpc *rpc, const struct jsonrpc_message *message, struct error *error)
{
    return launch(rpc, message, start_run, error);
}

bool rpc_resume(struct rpc *rpc, const struct jsonrpc_message *message, struct error *error)
{
    return launch(rpc, message, resume_run, error);
}

static void send_declarations(void *owner)
{
    struct rpc_job *job = owner;
    AUTO_BUF struct buf text = {0};
    struct error error;
    if (!api_declare(&job->request, &text, &error)) {
        on_refused(job, &error);
        return;
    }
    jsonrpc_begin_result(&job->rpc->out, buf_span(&job->id));
    buf_append_char(&job->rpc->out, '{');
    emit_string_field(&job->rpc->out, "declarations", buf_span(&text));
    buf_append_char(&job->rpc->out, '}');
    jsonrpc_end(&job->rpc->out);
    rpc_send_on(job->rpc, job->channel);
    free_job(job);
}

bool rpc_describe_on(struct rpc *rpc, struct channel *channel,
                     const struct jsonrpc_message *message, struct error *error)
{
    struct rpc_job *job = new_job(rpc, message, error);
    if (!job)
        return false;
    struct api_patience patience = API_SEARCH_PATIENCE;
    if (channel == rpc->aside)
        patience.most_ms = BLOCKED_CLIENT_PATIENCE_MS;
    job->channel = channel;
    job->wait = api_wait_start(rpc->loop, &job->request, patience, send_declarations, job);
    if (!job->wait)
        send_declarations(job);
    return true;
}

bool rpc_describe(struct rpc *rpc, const struct jsonrpc_message *message, struct error *error)
{
    return rpc_describe_on(rpc, rpc->channel, message, error);
}

static void abort_job(struct rpc_job *job)
{
    if (job->run) {
        run_abort(job->run);
        return;
    }
    api_wait_cancel(job->wait);
    send_declarations(job);
}

void rpc_abort_all(struct rpc *rpc)
{
    LIST_EACH(link, &rpc->jobs)
        abort_job(CONTAINER_OF(link, struct rpc_job, link));
}

/* Here and in rpc_decide, a run that is not found has ended while the message was on its way. */
bool rpc_cancel(struct rpc *rpc, const struct jsonrpc_message *message, struct error *error)
{
    (void)error;
    struct rpc_job *job = find_job(rpc, scan_member(message->params, "run"));
    if (job)
        abort_job(job);
    rpc_send_null(rpc, message->id);
    return true;
}

bool rpc_decide(struct rpc *rpc, const struct jsonrpc_message *message, struct error *error)
{
    struct rpc_job *job = find_job(rpc, scan_member(message->params, "run"));
    struct answers answers = {0};
    bool ok = !job || !job->run || answers_read(&answers, run_id(job->run), message->params, error);
    for (size_t index = 0; ok && index < answers.count; index++)
        run_decide(job->run, &answers.items[index]);
    answers_free(&answers);
    if (ok)
        rpc_send_null(rpc, message->id);
    return ok;
}

/* Starting a run and resuming one: the two requests that take a worker. */
#include "base/emit.h"
#include "base/members.h"
#include "base/scan.h"
#include "front/http/functions.h"
#include "front/http/routes.h"
#include "front/run_options.h"

struct job {
    struct visit *visit;
    struct run_request request;
    struct run_options options;
    struct client_functions functions;
    struct buf origin;
    char *idempotency_key;
    struct answers answers; /* they borrow from the body */
    bool streams;
    struct run *run;
};

static void free_job(void *data)
{
    struct job *job = data;
    client_functions_free(&job->functions);
    answers_free(&job->answers);
    buf_free(&job->origin);
    free(job->idempotency_key);
    free(job);
}

static void name_run(struct visit *visit, const char *id)
{
    buf_printf(&visit->headers, "Location: /v1/runs/%s\n", id);
}

/* Not sooner, so that the store's refusal of a key or an answer is still an HTTP status. */
static void begin_stream(struct job *job)
{
    if (visit_is_streaming(job->visit) || !job->visit->incoming)
        return;
    name_run(job->visit, run_id(job->run));
    visit_begin_events(job->visit);
}

static void send_event(struct job *job, const char *name, const struct buf *json)
{
    begin_stream(job);
    if (!json->failed)
        visit_send_event(job->visit, name, buf_span(json));
}

static void on_log(void *owner, const struct log_entry *entry)
{
    AUTO_BUF struct buf json = {0};
    log_entry_emit(&json, entry);
    send_event(owner, "log", &json);
}

static void on_call(void *owner, const struct call_record *call)
{
    AUTO_BUF struct buf json = {0};
    call_record_emit(&json, call);
    send_event(owner, "call", &json);
}

static void reply_with(struct job *job, int status, const struct run_result *result)
{
    AUTO_BUF struct buf json = {0};
    buf_append_char(&json, '{');
    emit_text_field(&json, "runId", result->id);
    emit_text_field(&json, "status", run_status_name(result->status));
    run_result_emit_fields(&json, result);
    if (result->status == RUN_PENDING)
        client_functions_emit_names(&json, &job->functions);
    buf_append_char(&json, '}');
    visit_reply_json(job->visit, status, &json);
}

static void on_done(void *owner, const struct run_result *result)
{
    struct job *job = owner;
    if (job->streams)
        begin_stream(job);
    else
        name_run(job->visit, result->id);
    reply_with(job, 200, result);
}

static void on_refused(void *owner, const struct error *error)
{
    visit_fail(((struct job *)owner)->visit, error);
}

/* NULL if the visit has ended. */
static struct job *new_job(struct visit *visit)
{
    static const struct run_observer quiet = {.on_done = on_done, .on_refused = on_refused};
    static const struct run_observer streaming = {on_log, on_call, .on_done = on_done,
                                                  .on_refused = on_refused};
    if (!guard_json_body(visit))
        return NULL;
    struct job *job = malloc(sizeof *job);
    if (!job) {
        visit_refuse(visit, 503, "out of memory");
        return NULL;
    }
    *job = (struct job){visit, visit->caller->request, .streams = visit_accepts_events(visit)};
    job->request.observer = job->streams ? &streaming : &quiet;
    job->request.owner = job;
    visit->data = job;
    visit->free_data = free_job;
    return job;
}

static bool read_functions(struct job *job, struct error *error)
{
    struct span json = scan_member(visit_json(job->visit), "functions");
    if (scan_kind(json) <= SCAN_NULL)
        return true;
    buf_append_text(&job->origin, HTTP_ORIGIN_START);
    emit_key(&job->origin, "functions");
    scan_compact(json, &job->origin);
    buf_append_char(&job->origin, '}');
    job->request.origin = buf_span(&job->origin);
    return job->origin.failed ? error_no_memory(error)
                              : client_functions_offer(&job->functions, json, &job->request, error);
}

static bool read_idempotency_key(struct job *job, struct error *error)
{
    struct span key = visit_header(job->visit, "Idempotency-Key");
    if (!key.data)
        return true;
    /* The standard has it in quotes, and most clients send it bare. */
    if (key.size > 1 && key.data[0] == '"' && key.data[key.size - 1] == '"')
        key = (struct span){key.data + 1, key.size - 2};
    job->request.idempotency_key = job->idempotency_key = span_dup(key);
    return job->idempotency_key || error_no_memory(error);
}

static bool read_run(struct job *job, struct error *error)
{
    static const char *const own[] = {"code", "input", "tagged", "functions", "approval", NULL};
    struct run_request *request = &job->request;
    struct span body = visit_json(job->visit), approval = scan_member(body, "approval");
    if (!run_options_read(&job->options, request, body, own, error))
        return false;
    if (scan_kind(scan_member(body, "code")) != SCAN_STRING)
        return error_as(error, ERROR_INVALID, "code must be a string");
    if (scan_kind(approval) > SCAN_NULL && !scan_is(approval, "later") &&
        !scan_is(approval, "deny"))
        return error_as(error, ERROR_INVALID, "approval must be later or deny");
    request->approval = scan_is(approval, "deny") ? APPROVAL_DENY : APPROVAL_LATER;
    request->input.json = scan_member(body, "input");
    request->input.tagged = scan_is_true(scan_member(body, "tagged"));
    caps_lower_to(&request->caps, &job->visit->caller->request.caps);
    return read_functions(job, error) && read_idempotency_key(job, error);
}

static void abort_job(void *data)
{
    run_abort(((struct job *)data)->run);
}

static void start(struct visit *visit)
{
    struct job *job = visit->data;
    struct error error;
    AUTO_BUF struct buf code = {0};
    scan_string(scan_member(visit_json(job->visit), "code"), &code);
    job->request.code = buf_span(&code);
    if (!code.failed || error_no_memory(&error))
        job->run = run_start(&visit->caller->context, &job->request, &error);
    if (!job->run) {
        visit_fail(visit, &error);
        return;
    }
    if (job->request.keep)
        run_keep(job->run);
    /* A client that has not asked for the run to be stored cannot come back for its result. */
    if (!job->request.keep && !job->idempotency_key)
        visit->on_gone = abort_job;
    if (job->streams && !job->idempotency_key && !job->request.retry_of)
        begin_stream(job);
}

void route_start_run(struct visit *visit)
{
    struct error error;
    struct job *job = new_job(visit);
    if (job && read_run(job, &error))
        visit_await_turn(visit, 1, start);
    else if (job)
        visit_fail(visit, &error);
}

/* It goes on if the client leaves: a person's approval is not to be undone by a broken line. */
static void resume(struct visit *visit)
{
    struct job *job = visit->data;
    struct error error;
    job->run = run_resume(&visit->caller->context, &job->request, visit->id, &job->answers, &error);
    if (!job->run)
        visit_fail(visit, &error);
}

static void on_answered(void *owner, const struct stored_run *run, const struct error *error)
{
    struct job *job = owner;
    if (error)
        visit_fail(job->visit, error);
    else
        reply_with(job, run->summary.state == STORED_ENDED ? 200 : 202, run->result);
}

static void on_found(void *owner, const struct stored_run *run, const struct error *failure)
{
    struct job *job = owner;
    struct visit *visit = job->visit;
    struct error error;
    if (failure) {
        visit_fail(visit, failure);
    } else if (answers_decide(&job->answers) && !guard_approver(visit)) {
        return;
    } else if (!scan_is(scan_member(run->origin, "front"), "http")) {
        /* Another front has other providers, so it has to continue the run itself. */
        if (!stored_answer(&visit->caller->context, visit_scope(visit), visit->id, &job->answers,
                           on_answered, job, &error))
            visit_fail(visit, &error);
    } else if (client_functions_offer(&job->functions, scan_member(run->origin, "functions"),
                                      &job->request, &error)) {
        visit_await_turn(visit, 1, resume);
    } else {
        visit_fail(visit, &error);
    }
}

void route_resume_run(struct visit *visit)
{
    static const char *const keys[] = {DECISION_KEYS, "results", NULL};
    struct error error;
    struct job *job = new_job(visit);
    if (job && !(members_check_keys(visit_json(job->visit), keys, &error) &&
                 answers_read(&job->answers, visit->id, visit_json(job->visit), &error) &&
                 stored_read(&visit->caller->context, visit_scope(visit), visit->id, on_found, job,
                             &error)))
        visit_fail(visit, &error);
}

/*
 * A call of `execute` or `resume`, and the run behind it. A gated call always leaves its run
 * pending in the store, and a person's answer resumes it. So the two eras, and a decision that is
 * made elsewhere, all take one path, and a run that waits holds no worker.
 */
#include <math.h>

#include "base/clock.h"
#include "base/scan.h"
#include "front/gateway/internal.h"
#include "front/gateway/reply.h"
#include "run/stored.h"

#define HEARTBEAT_MS 5000
#define PROGRESS_STEP 0.01
/* The least that a run gets, if its person took nearly all of the client's patience. */
#define LEAST_PATIENCE_MS 1000

struct job {
    struct task task;
    struct list link;
    struct gateway *gateway;
    struct mcp_request *request; /* NULL once it is answered or cancelled */
    struct run *run;             /* NULL while a person is being asked */
    struct mcp_question *form;   /* a legacy client's open form, which may outlast the request */
    struct consent consent;
    bool may_ask;

    struct timer *timer;
    double deadline_ms; /* of the client's patience */
    double asked_ms;
    double progress;
};

static void free_job(struct job *job)
{
    list_remove(&job->link);
    mcp_question_withdraw(job->form);
    timer_free(job->timer);
    gateway_job_ended(job->gateway);
    free(job);
}

static void fail_job(struct job *job, const struct error *error)
{
    if (job->request)
        reply_error(job->request, "%s", error->message);
    free_job(job);
}

static double patience_left_ms(const struct job *job)
{
    return job->request ? job->deadline_ms - clock_steady_ms() : INFINITY;
}

static double form_left_ms(const struct job *job)
{
    double approval_ms = (double)job->gateway->options.request.caps.approval_timeout_ms;
    return job->form ? job->asked_ms + approval_ms - clock_steady_ms() : INFINITY;
}

static void set_timer(struct job *job)
{
    double left_ms = fmin(patience_left_ms(job), form_left_ms(job));
    timer_start(job->timer, fmax(0, fmin(left_ms, HEARTBEAT_MS)));
}

/* Progress must rise, though each of a run's calls counts from its own start. */
static void report_progress(struct job *job, const struct call_progress *progress)
{
    bool rises =
        progress->progress >= job->progress + PROGRESS_STEP && isfinite(progress->progress);
    job->progress = rises ? progress->progress : job->progress + PROGRESS_STEP;
    mcp_request_progress(job->request, job->progress, rises ? progress->total : 0,
                         progress->message);
}

static void on_progress(void *owner, const struct call_record *call,
                        const struct call_progress *progress)
{
    struct job *job = owner;
    struct call_progress named = *progress;
    if (!named.message.size)
        named.message = span_of(call->fn);
    if (job->request)
        report_progress(job, &named);
}

/* Another job whose form about that run is still open. */
static struct job *find_asking_job(const struct job *job, const char *run_id)
{
    LIST_EACH(link, &job->gateway->jobs) {
        struct job *other = CONTAINER_OF(link, struct job, link);
        if (other->form && !other->request && strcmp(other->consent.run_id, run_id) == 0)
            return other;
    }
    return NULL;
}

/* Lets the request wait for a form that is open already, so that the person is not asked twice. */
static void hand_over(struct job *job, struct job *asking)
{
    asking->request = job->request;
    asking->deadline_ms = job->deadline_ms;
    mcp_request_set_data(asking->request, &asking->task);
    set_timer(asking);
    free_job(job);
}

/* False if nobody can be asked here. Otherwise the job is freed, or waits for the answer. */
static bool ask(struct job *job, const struct run_result *result, struct job *asking)
{
    const struct gateway_options *options = &job->gateway->options;
    AUTO_BUF struct buf question = {0}, state = {0};
    if (!job->may_ask || !mcp_request_can_elicit(job->request) ||
        !consent_ask(&job->consent, result, options->is_one_connection, &question))
        return false;
    if (asking) {
        hand_over(job, asking);
        return true;
    }
    if (mcp_is_modern(mcp_request_revision(job->request))) {
        double life_ms = (double)options->request.caps.approval_timeout_ms;
        consent_seal(&job->consent, &job->gateway->key, life_ms, &state);
        mcp_request_need_input(job->request, buf_span(&question), buf_span(&state));
        free_job(job);
        return true;
    }
    job->asked_ms = clock_steady_ms();
    job->form = mcp_request_elicit(job->request, buf_span(&question), job);
    set_timer(job);
    return job->form != NULL;
}

static void on_done(void *owner, const struct run_result *result)
{
    struct job *job = owner, *asking = find_asking_job(job, result->id);
    job->run = NULL;
    if (asking && !consent_is_open(&asking->consent, result))
        free_job(take_pointer(&asking));
    if (job->request && result->status == RUN_PENDING && ask(job, result, asking))
        return;
    if (job->request)
        reply_result(job->request, result, job->gateway->options.approve_command);
    free_job(job);
}

static void on_refused(void *owner, const struct error *error)
{
    fail_job(owner, error);
}

static const struct run_observer observer = {
    .on_progress = on_progress,
    .on_done = on_done,
    .on_refused = on_refused,
};

static struct run_request request_of(struct job *job)
{
    struct run_request request = job->gateway->options.request;
    request.approval = APPROVAL_LATER;
    if (job->gateway->options.is_one_connection)
        request.connection_grants = &job->gateway->connection_grants;
    request.observer = &observer;
    request.owner = job;
    return request;
}

static void follow(struct job *job, struct run *run, const struct error *error)
{
    if (!run) {
        fail_job(job, error);
        return;
    }
    job->run = run;
    set_timer(job);
}

static void resume(struct job *job, const char *id, const struct answers *answers)
{
    struct error error;
    struct run_request request = request_of(job);
    follow(job, run_resume(job->gateway->options.context, &request, id, answers, &error), &error);
}

static void decide(struct job *job, struct span answer)
{
    struct error error;
    struct answers answers = {0};
    if (consent_read_answer(&job->consent, answer, &answers, &error)) {
        /* A person who dismissed the question is not asked it again. */
        job->may_ask = job->may_ask && (answers.count > 0 || job->consent.count == 0);
        resume(job, job->consent.run_id, &answers);
    } else {
        fail_job(job, &error);
    }
    answers_free(&answers);
}

void job_take_answer(void *data, struct span answer)
{
    struct job *job = data;
    job->form = NULL;
    if (!job->request && !answer.data) {
        free_job(job);
        return;
    }
    /* A client that has outlasted the patience expected of it has more. */
    double now = clock_steady_ms();
    if (job->deadline_ms < now + LEAST_PATIENCE_MS)
        job->deadline_ms = now + job->gateway->options.patience_ms;
    decide(job, answer);
}

static void on_timer(void *owner)
{
    struct job *job = owner;
    if (form_left_ms(job) <= 1) {
        mcp_question_withdraw(job->form);
        job_take_answer(job, SPAN("{\"action\":\"decline\"}"));
        return;
    }
    if (patience_left_ms(job) <= 1 && job->run) {
        run_keep(job->run);
        reply_still_running(take_pointer(&job->request), run_id(job->run));
    } else if (patience_left_ms(job) <= 1) {
        reply_still_asking(take_pointer(&job->request), job->consent.run_id);
    } else if (job->request) {
        struct span message = job->run ? SPAN("running") : SPAN("waiting for approval");
        report_progress(job, &(struct call_progress){.message = message});
    }
    if (job->request || job->form)
        set_timer(job);
}

static void cancel_job(struct task *task)
{
    struct job *job = CONTAINER_OF(task, struct job, task);
    job->request = NULL;
    timer_stop(job->timer);
    if (job->run)
        run_abort(job->run);
    else
        free_job(job);
}

void job_abort_all(struct gateway *gateway)
{
    LIST_EACH(link, &gateway->jobs)
        cancel_job(&CONTAINER_OF(link, struct job, link)->task);
}

/* NULL if memory ran out, and the request has been failed. */
static struct job *new_job(struct gateway *gateway, struct mcp_request *request)
{
    struct job *job = malloc(sizeof *job);
    struct timer *timer = job ? timer_new(gateway->options.context->loop, on_timer, job) : NULL;
    if (!timer) {
        free(job);
        mcp_request_fail(request, JSONRPC_INTERNAL_ERROR, "out of memory");
        return NULL;
    }
    *job = (struct job){
        .task.cancel = cancel_job,
        .gateway = gateway,
        .request = request,
        .may_ask = gateway->options.may_elicit,
        .timer = timer,
        .deadline_ms = clock_steady_ms() + gateway->options.patience_ms,
    };
    list_append(&gateway->jobs, &job->link);
    mcp_request_set_data(request, &job->task);
    return job;
}

void job_execute(struct gateway *gateway, struct mcp_request *request, struct span arguments)
{
    AUTO_BUF struct buf code = {0};
    struct span given_retry = scan_member(arguments, "retryOf");
    AUTO_FREE char *retry_of = scan_text(given_retry);
    if (!scan_string(scan_member(arguments, "code"), &code) || code.failed) {
        reply_error(request, code.failed ? "out of memory" : "`code` must be a string.");
        return;
    }
    if (!retry_of && scan_kind(given_retry) > SCAN_NULL) {
        reply_error(request, "`retryOf` must be the id of a run.");
        return;
    }
    struct job *job = new_job(gateway, request);
    if (!job)
        return;
    struct error error;
    struct run_request run = request_of(job);
    run.code = buf_span(&code);
    /* Some models fill in every optional argument, with an empty string if need be. */
    run.retry_of = retry_of && *retry_of ? retry_of : NULL;
    follow(job, run_start(gateway->options.context, &run, &error), &error);
}

void job_resume(struct gateway *gateway, struct mcp_request *request, struct span arguments)
{
    AUTO_FREE char *id = scan_text(scan_member(arguments, "runId"));
    if (!id) {
        reply_error(request, "`runId` must be the id of a run.");
        return;
    }
    struct job *job = new_job(gateway, request);
    if (job)
        resume(job, id, NULL);
}

/* The arguments are not read again: running the code a second time would repeat its effects. */
void job_continue(struct gateway *gateway, struct mcp_request *request,
                  const struct mcp_tool_call *call)
{
    struct consent consent;
    if (!consent_unseal(&consent, &gateway->key, call->state)) {
        mcp_request_fail(request, JSONRPC_INVALID_PARAMS, "requestState is missing or damaged");
        return;
    }
    struct job *job = new_job(gateway, request);
    if (!job)
        return;
    job->consent = consent;
    decide(job, job->may_ask ? call->answer : SPAN_NONE);
}

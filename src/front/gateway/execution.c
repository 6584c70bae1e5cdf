/*
 * A call of `execute` or `resume`, and the run behind it. A gated call always leaves its run
 * pending in the store, and a person's answer resumes it. So legacy and modern clients, and a
 * decision made elsewhere, all take one path, and a run that waits holds no worker.
 */
#include <math.h>

#include "base/clock.h"
#include "front/gateway/internal.h"
#include "front/gateway/reply.h"

#define HEARTBEAT_MS 5000
#define PROGRESS_STEP 0.01
/* If a person's answer leaves less of the client's patience than this, it starts afresh. */
#define LEAST_PATIENCE_MS 1000

struct execution {
    struct cancellable cancellable;
    struct list link;
    struct gateway *gateway;
    struct mcp_request *request;    /* NULL once it is answered or cancelled */
    struct service_request service; /* it has no run while a person is being asked */
    struct mcp_question
        *elicitation; /* a legacy client's open form, which may outlast the request */
    struct approval_form form;
    bool may_ask;

    struct timer *timer;
    double deadline_ms; /* of the client's patience */
    double asked_ms;
    double progress;
};

static struct execution *execution_of(void *owner)
{
    return CONTAINER_OF(owner, struct execution, service);
}

static void free_execution(struct execution *execution)
{
    list_remove(&execution->link);
    mcp_question_withdraw(execution->elicitation);
    timer_free(execution->timer);
    service_request_destroy(&execution->service);
    free(execution);
}

static double patience_left_ms(const struct execution *execution)
{
    return execution->request ? execution->deadline_ms - clock_steady_ms() : INFINITY;
}

static double form_left_ms(const struct execution *execution)
{
    double approval_ms =
        (double)execution->gateway->options.client.defaults.caps.approval_timeout_ms;
    return execution->elicitation ? execution->asked_ms + approval_ms - clock_steady_ms()
                                  : INFINITY;
}

static void set_timer(struct execution *execution)
{
    double left_ms = fmin(patience_left_ms(execution), form_left_ms(execution));
    timer_start(execution->timer, fmax(0, fmin(left_ms, HEARTBEAT_MS)));
}

/* Progress must rise, though each of a run's calls counts from its own start. */
static void report_progress(struct execution *execution, const struct call_progress *progress)
{
    bool rises =
        progress->progress >= execution->progress + PROGRESS_STEP && isfinite(progress->progress);
    execution->progress = rises ? progress->progress : execution->progress + PROGRESS_STEP;
    mcp_request_progress(execution->request, execution->progress, rises ? progress->total : 0,
                         progress->message);
}

static void on_progress(void *owner, const struct call_record *call,
                        const struct call_progress *progress)
{
    struct execution *execution = execution_of(owner);
    struct call_progress named = *progress;
    if (!named.message.size)
        named.message = span_of(call->fn);
    if (execution->request)
        report_progress(execution, &named);
}

/* An execution that has no request, and whose form about that run is still open. */
static struct execution *find_asking_execution(const struct execution *execution,
                                               const char *run_id)
{
    LIST_EACH(link, &execution->gateway->executions) {
        struct execution *other = CONTAINER_OF(link, struct execution, link);
        if (other->elicitation && !other->request && strcmp(other->form.run_id, run_id) == 0)
            return other;
    }
    return NULL;
}

/* Lets the request wait for a form that is open already, so that the person is not asked twice. */
static void hand_over(struct execution *execution, struct execution *asking)
{
    asking->request = execution->request;
    asking->deadline_ms = execution->deadline_ms;
    mcp_request_set_data(asking->request, &asking->cancellable);
    set_timer(asking);
    free_execution(execution);
}

/* False if nobody can be asked here. Otherwise the execution is freed, or waits for the answer. */
static bool ask_for_approval(struct execution *execution, const struct run_result *result,
                             struct execution *asking)
{
    const struct gateway_options *options = &execution->gateway->options;
    AUTO_BUF struct buf question = {0}, state = {0};
    if (!execution->may_ask || !mcp_request_can_elicit(execution->request) ||
        !approval_form_make(&execution->form, result, options->is_one_connection, &question))
        return false;
    if (asking) {
        hand_over(execution, asking);
        return true;
    }
    if (mcp_is_modern(mcp_request_revision(execution->request))) {
        double life_ms = (double)options->client.defaults.caps.approval_timeout_ms;
        approval_form_seal(&execution->form, &execution->gateway->key, life_ms, &state);
        mcp_request_need_input(execution->request, buf_span(&question), buf_span(&state));
        free_execution(execution);
        return true;
    }
    execution->asked_ms = clock_steady_ms();
    execution->elicitation = mcp_request_elicit(execution->request, buf_span(&question), execution);
    set_timer(execution);
    return execution->elicitation != NULL;
}

static void on_done(void *owner, const struct run_result *result)
{
    struct execution *execution = execution_of(owner),
                     *asking = find_asking_execution(execution, result->id);
    service_request_destroy(&execution->service);
    if (asking && !approval_form_is_open(&asking->form, result))
        free_execution(take_pointer(&asking));
    if (execution->request && result->status == RUN_PENDING &&
        ask_for_approval(execution, result, asking))
        return;
    const struct gateway_options *options = &execution->gateway->options;
    if (execution->request)
        reply_result(execution->request, result, options->approve_command,
                     options->reload ? options->reload->problem.message : "");
    free_execution(execution);
}

static void on_refused(void *owner, const struct error *error)
{
    struct execution *execution = execution_of(owner);
    if (execution->request)
        reply_error(execution->request, "%s", error->message);
    free_execution(execution);
}

static struct service_request *begin_request(struct execution *execution,
                                             enum service_method method)
{
    static const struct service_handler handler = {
        {.on_progress = on_progress, .on_done = on_done, .on_refused = on_refused}};
    service_request_init(&execution->service, &execution->gateway->options.client, method,
                         &handler);
    set_timer(execution);
    return &execution->service;
}

static void resume_with_answer(struct execution *execution, struct span answer)
{
    struct error error;
    struct service_request *request = begin_request(execution, SERVICE_RESUME);
    struct answers *answers = &request->params.answers;
    service_request_set(request, &request->params.run_id, span_of(execution->form.run_id));
    if (!approval_form_read_answer(&execution->form, answer, answers, &error))
        service_request_fail(request, &error);
    /* A person who dismissed the question is not asked it again. */
    execution->may_ask = execution->may_ask && (answers->count > 0 || execution->form.count == 0);
    service_request_submit(request);
}

void execution_take_answer(void *data, struct span answer)
{
    struct execution *execution = data;
    execution->elicitation = NULL;
    if (!execution->request && !answer.data) {
        free_execution(execution);
        return;
    }
    double now = clock_steady_ms();
    if (execution->deadline_ms < now + LEAST_PATIENCE_MS)
        execution->deadline_ms = now + execution->gateway->options.patience_ms;
    resume_with_answer(execution, answer);
}

static void on_timer(void *owner)
{
    struct execution *execution = owner;
    if (form_left_ms(execution) <= 1) {
        mcp_question_withdraw(execution->elicitation);
        execution_take_answer(execution, SPAN("{\"action\":\"decline\"}"));
        return;
    }
    if (patience_left_ms(execution) <= 1 && execution->service.run) {
        run_keep(execution->service.run);
        reply_still_running(take_pointer(&execution->request), run_id(execution->service.run));
    } else if (patience_left_ms(execution) <= 1) {
        reply_still_asking(take_pointer(&execution->request), execution->form.run_id);
    } else if (execution->request) {
        struct span message =
            execution->service.run ? SPAN("running") : SPAN("waiting for approval");
        report_progress(execution, &(struct call_progress){.message = message});
    }
    if (execution->request || execution->elicitation)
        set_timer(execution);
}

static void cancel_execution(struct cancellable *cancellable)
{
    struct execution *execution = CONTAINER_OF(cancellable, struct execution, cancellable);
    execution->request = NULL;
    timer_stop(execution->timer);
    if (execution->service.run)
        run_abort(execution->service.run);
    else
        free_execution(execution);
}

void execution_abort_all(struct gateway *gateway)
{
    LIST_EACH(link, &gateway->executions)
        cancel_execution(&CONTAINER_OF(link, struct execution, link)->cancellable);
}

/* NULL if memory ran out, and the request has been failed. */
static struct execution *new_execution(struct gateway *gateway, struct mcp_request *request)
{
    struct execution *execution = malloc(sizeof *execution);
    struct timer *timer =
        execution ? timer_new(gateway->options.client.service->loop, on_timer, execution) : NULL;
    if (!timer) {
        free(execution);
        mcp_request_fail(request, JSONRPC_INTERNAL_ERROR, "out of memory");
        return NULL;
    }
    *execution = (struct execution){
        .cancellable.cancel = cancel_execution,
        .gateway = gateway,
        .request = request,
        .may_ask = gateway->options.client.may_decide,
        .timer = timer,
        .deadline_ms = clock_steady_ms() + gateway->options.patience_ms,
    };
    list_append(&gateway->executions, &execution->link);
    mcp_request_set_data(request, &execution->cancellable);
    return execution;
}

void execution_execute(struct gateway *gateway, struct mcp_request *request,
                       enum service_method method, struct span arguments)
{
    struct execution *execution = new_execution(gateway, request);
    if (!execution)
        return;
    service_request_read(begin_request(execution, method), arguments);
    service_request_submit(&execution->service);
}

/* The arguments are not read again: running the code a second time would repeat its effects. */
void execution_continue(struct gateway *gateway, struct mcp_request *request,
                        const struct mcp_tool_call *call)
{
    struct approval_form form;
    if (!approval_form_unseal(&form, &gateway->key, call->state)) {
        mcp_request_fail(request, JSONRPC_INVALID_PARAMS, "requestState is missing or damaged");
        return;
    }
    struct execution *execution = new_execution(gateway, request);
    if (!execution)
        return;
    execution->form = form;
    resume_with_answer(execution, execution->may_ask ? call->answer : SPAN_NONE);
}

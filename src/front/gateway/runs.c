#include "front/gateway/runs.h"

#include <math.h>

#include "base/clock.h"
#include "base/timer.h"
#include "front/gateway/reply.h"

#define HEARTBEAT_MS 5000
#define PROGRESS_STEP 0.01
/* If a person's answer leaves less of the client's patience than this, the patience restarts. */
#define LEAST_PATIENCE_MS 1000

struct gateway_run {
    struct list link;
    struct gateway_runs *runs;
    struct mcp_request *request;    /* NULL once it is answered or cancelled */
    struct service_request service; /* it has no run while a person is being asked */
    /* A legacy client's open form, which may outlast the request. */
    struct mcp_question *elicitation;
    struct approval_form form;
    bool may_ask;
    bool is_direct; /* its value is a tool's result, and the client waits as long as it likes */

    struct timer *timer;
    double deadline_ms; /* of the client's patience */
    double asked_ms;
    double progress;
};

static mcp_answer_handler take_answer;

static struct gateway_run *gateway_run_of(void *owner)
{
    return CONTAINER_OF(owner, struct gateway_run, service);
}

static void free_run(struct gateway_run *run)
{
    list_remove(&run->link);
    mcp_question_withdraw(run->elicitation);
    timer_free(run->timer);
    service_request_destroy(&run->service);
    free(run);
}

static void cancel_run(void *data)
{
    struct gateway_run *run = data;
    run->request = NULL;
    timer_stop(run->timer);
    if (run->service.client)
        service_request_abort(&run->service);
    else
        free_run(run);
}

static double patience_left_ms(const struct gateway_run *run)
{
    return run->request ? run->deadline_ms - clock_steady_ms() : INFINITY;
}

static double form_left_ms(const struct gateway_run *run)
{
    double approval_ms = (double)run->runs->options->client.defaults.caps.approval_timeout_ms;
    return run->elicitation ? run->asked_ms + approval_ms - clock_steady_ms() : INFINITY;
}

static void set_timer(struct gateway_run *run)
{
    double left_ms = fmin(patience_left_ms(run), form_left_ms(run));
    timer_start(run->timer, fmax(0, fmin(left_ms, HEARTBEAT_MS)));
}

/* Progress must rise, though each of a run's calls counts from its own start. */
static void report_progress(struct gateway_run *run, const struct call_progress *progress)
{
    bool rises =
        progress->progress >= run->progress + PROGRESS_STEP && isfinite(progress->progress);
    run->progress = rises ? progress->progress : run->progress + PROGRESS_STEP;
    mcp_request_progress(run->request, run->progress, rises ? progress->total : 0,
                         progress->message);
}

static void on_progress(void *owner, const struct call_record *call,
                        const struct call_progress *progress)
{
    struct gateway_run *run = gateway_run_of(owner);
    struct call_progress named = *progress;
    if (!named.message.size)
        named.message = span_of(call->fn);
    if (run->request)
        report_progress(run, &named);
}

/* The record whose form about that run is still open, though its request has been answered. */
static struct gateway_run *find_asking_run(const struct gateway_run *run, const char *run_id)
{
    LIST_EACH(link, &run->runs->list) {
        struct gateway_run *other = CONTAINER_OF(link, struct gateway_run, link);
        if (other->elicitation && !other->request && strcmp(other->form.run_id, run_id) == 0)
            return other;
    }
    return NULL;
}

/* Moves the request to a record whose run or form is under way already, and frees `run`. */
static void hand_over(struct gateway_run *run, struct gateway_run *asking)
{
    asking->is_direct = run->is_direct;
    asking->request = run->request;
    asking->deadline_ms = run->deadline_ms;
    mcp_request_on_cancel(asking->request, cancel_run, asking);
    set_timer(asking);
    free_run(run);
}

/* False if nobody can be asked here. Otherwise the run is freed, or waits for the answer. */
static bool ask_for_approval(struct gateway_run *run, const struct run_result *result,
                             struct gateway_run *asking)
{
    const struct gateway_options *options = run->runs->options;
    AUTO_BUF struct buf question = {0}, state = {0};
    if (!run->may_ask || !mcp_request_can_elicit(run->request) ||
        !approval_form_make(&run->form, result, options->is_one_connection, &question))
        return false;
    if (asking) {
        hand_over(run, asking);
        return true;
    }
    if (mcp_is_modern(mcp_request_revision(run->request))) {
        double life_ms = (double)options->client.defaults.caps.approval_timeout_ms;
        approval_form_seal(&run->form, &run->runs->key, life_ms, &state);
        mcp_request_need_input(run->request, MCP_ELICIT, buf_span(&question), buf_span(&state));
        free_run(run);
        return true;
    }
    run->asked_ms = clock_steady_ms();
    run->elicitation = mcp_request_elicit(run->request, buf_span(&question), take_answer, run);
    set_timer(run);
    return run->elicitation != NULL;
}

static void on_done(void *owner, const struct run_result *result)
{
    struct gateway_run *run = gateway_run_of(owner), *asking = find_asking_run(run, result->id);
    const struct gateway_options *options = run->runs->options;
    const struct service *service = options->client.service;
    service_request_destroy(&run->service);
    if (options->reload)
        reload_note_run_end(options->reload, service->supervisor, result,
                            list_empty(&service->requests));
    if (asking && !approval_form_is_open(&asking->form, result))
        free_run(take_pointer(&asking));
    if (run->request && result->status == RUN_PENDING && ask_for_approval(run, result, asking))
        return;
    if (run->request && run->is_direct && result->status == RUN_OK)
        mcp_request_reply(run->request, result->value.json);
    else if (run->request)
        reply_result(run->request, result, options, run->is_direct);
    free_run(run);
}

static void on_refused(void *owner, const struct error *error)
{
    struct gateway_run *run = gateway_run_of(owner);
    if (run->request)
        reply_error(run->request, error->message);
    free_run(run);
}

/* A modern client gets a server's question as the reply to its call, and the run goes on. */
static void relay_question(void *owner)
{
    struct gateway_run *run = gateway_run_of(owner);
    if (run->request && run->service.run &&
        mcp_request_carry_question(run->request, run_id(run->service.run))) {
        run->request = NULL;
        run_keep(run->service.run);
    }
}

static void relay_questions(void *runs)
{
    LIST_EACH(link, &((struct gateway_runs *)runs)->list)
        relay_question(&CONTAINER_OF(link, struct gateway_run, link)->service);
}

bool gateway_runs_init(struct gateway_runs *runs, const struct gateway_options *options,
                       struct error *error)
{
    runs->options = options;
    list_init(&runs->list);
    if (!approval_form_key_make(&runs->key, options->secret, options->client.defaults.tenant,
                                error))
        return false;
    if (options->relay) {
        options->relay->loop = options->client.service->loop;
        options->relay->on_question = relay_questions;
        options->relay->owner = runs;
    }
    return true;
}

static struct service_request *begin_request(struct gateway_run *run, enum service_method method)
{
    static const struct service_handler handler = {
        {.on_progress = on_progress, .on_done = on_done, .on_refused = on_refused}, relay_question};
    service_request_init(&run->service, &run->runs->options->client, method, &handler);
    set_timer(run);
    return &run->service;
}

static void resume_with_answer(struct gateway_run *run, struct span answer)
{
    struct error error;
    struct service_request *request = begin_request(run, SERVICE_RESUME);
    struct answers *answers = &request->params.answers;
    service_request_set(request, &request->params.id, span_of(run->form.run_id));
    if (!approval_form_read_answer(&run->form, answer, answers, &error))
        service_request_fail(request, &error);
    /* A person who dismissed the question is not asked it again. */
    run->may_ask = run->may_ask && (answers->count > 0 || run->form.count == 0);
    service_request_submit(request);
}

static void take_answer(void *data, struct span answer, struct span error)
{
    (void)error;
    struct gateway_run *run = data;
    run->elicitation = NULL;
    if (!run->request && !answer.data) {
        free_run(run);
        return;
    }
    double now = clock_steady_ms();
    if (run->deadline_ms < now + LEAST_PATIENCE_MS)
        run->deadline_ms = now + run->runs->options->patience_ms;
    resume_with_answer(run, answer);
}

static void on_timer(void *owner)
{
    struct gateway_run *run = owner;
    if (form_left_ms(run) <= 1) {
        mcp_question_withdraw(run->elicitation);
        take_answer(run, SPAN("{\"action\":\"decline\"}"), SPAN_NONE);
        return;
    }
    if (patience_left_ms(run) <= 1 && run->service.run) {
        run_keep(run->service.run);
        reply_still_running(take_pointer(&run->request), run_id(run->service.run));
    } else if (patience_left_ms(run) <= 1) {
        reply_still_asking(take_pointer(&run->request), run->form.run_id);
    } else if (run->request) {
        struct span message = run->service.run ? SPAN("running") : SPAN("waiting for approval");
        report_progress(run, &(struct call_progress){.message = message});
    }
    if (run->request || run->elicitation)
        set_timer(run);
}

void gateway_runs_abort_all(struct gateway_runs *runs)
{
    LIST_EACH(link, &runs->list)
        cancel_run(CONTAINER_OF(link, struct gateway_run, link));
}

/* NULL if memory ran out, and the request has been failed. */
static struct gateway_run *new_gateway_run(struct gateway_runs *runs, struct mcp_request *request,
                                           bool is_direct)
{
    struct gateway_run *run = malloc(sizeof *run);
    struct timer *timer =
        run ? timer_new(runs->options->client.service->loop, on_timer, run) : NULL;
    if (!timer) {
        free(run);
        mcp_request_fail(request, JSONRPC_INTERNAL_ERROR, "out of memory");
        return NULL;
    }
    *run = (struct gateway_run){
        .runs = runs,
        .request = request,
        .may_ask = runs->options->client.may_decide,
        .timer = timer,
        .is_direct = is_direct,
        .deadline_ms = is_direct ? INFINITY : clock_steady_ms() + runs->options->patience_ms,
    };
    list_append(&runs->list, &run->link);
    mcp_request_on_cancel(request, cancel_run, run);
    return run;
}

void gateway_runs_start(struct gateway_runs *runs, struct mcp_request *request,
                        enum service_method method, struct span arguments, struct span direct_input)
{
    struct gateway_run *run = new_gateway_run(runs, request, direct_input.data != NULL);
    if (!run)
        return;
    service_request_read(begin_request(run, method), arguments);
    run->service.settings.input.json = direct_input;
    run->service.settings.gives_whole_results = run->is_direct;
    service_request_submit(&run->service);
}

/* The client has answered a server's question, and goes on waiting for the run. */
static void rejoin(struct gateway_run *waiter, struct span id)
{
    LIST_EACH(link, &waiter->runs->list) {
        struct gateway_run *live = CONTAINER_OF(link, struct gateway_run, link);
        if (!live->request && live->service.run && span_is(id, run_id(live->service.run))) {
            hand_over(waiter, live);
            relay_question(&live->service);
            return;
        }
    }
    struct service_request *resume = begin_request(waiter, SERVICE_RESUME);
    service_request_set(resume, &resume->params.id, id);
    service_request_submit(resume);
}

/* The arguments are not read again: running the code a second time would repeat its effects. */
void gateway_runs_continue(struct gateway_runs *runs, struct mcp_request *request,
                           const struct mcp_tool_call *call, bool is_direct)
{
    struct gateway_run *run = new_gateway_run(runs, request, is_direct);
    if (!run)
        return;
    if (call->run_id.size) {
        rejoin(run, call->run_id);
    } else if (approval_form_unseal(&run->form, &runs->key, call->state)) {
        resume_with_answer(run, run->may_ask ? call->answer : SPAN_NONE);
    } else {
        mcp_request_fail(request, JSONRPC_INVALID_PARAMS, "requestState is missing or damaged");
        free_run(run);
    }
}

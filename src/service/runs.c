/* The two methods that take a worker, run and resume: their admission, start and accounting. */
#include "base/clock.h"
#include "service/dormant_runs.h"
#include "service/methods.h"
#include "service/recent.h"
#include "service/rights.h"

static const struct error withdrawn = {.message = "the client left before its run began"};

static struct service *service_of(const struct service_request *request)
{
    return request->client->service;
}

static void *on_run_start(void *owner, struct run *run, const struct run_request *settings)
{
    (void)owner;
    struct service_request *request = settings->owner;
    struct recent_run *record = recent_begin(request->tenant, run, settings);
    if (record)
        admission_count_run(&service_of(request)->admission, &request->tenant->queue, +1);
    return record;
}

/* A run that waits for a person gives its worker back, so it must not keep others waiting. */
static void set_undecided_calls(struct service_request *request, size_t count)
{
    int change = (count == 0) - (request->undecided_calls == 0);
    request->undecided_calls = count;
    admission_leave(&service_of(request)->admission, &request->ticket);
    admission_count_run(&service_of(request)->admission, &request->tenant->queue, change);
}

static void on_approval(void *owner, const struct call_record *const *calls, size_t count)
{
    struct service_request *request = owner;
    set_undecided_calls(request, count);
    request->handler.observer.on_approval(request, calls, count);
}

static void on_call_end(void *watch, const struct call_record *call)
{
    const struct recent_run *record = watch;
    struct service_request *request = record->request->owner;
    struct service *service = service_of(request);
    if (request->undecided_calls && call->decision != DECISION_NONE)
        set_undecided_calls(request, request->undecided_calls - 1);
    service->metrics.calls[call->outcome]++;
    if (call->ms > 0)
        histogram_add(&service->metrics.call_time, call->ms);
    audit_call(service->audit, (struct audit_actor){record->summary.tenant, request->client->name},
               record->summary.id, call);
}

static void on_run_end(void *watch, const struct run_result *result)
{
    struct recent_run *record = watch;
    struct service_request *request = record->request->owner;
    struct service *service = service_of(request);
    set_undecided_calls(request, 0);
    admission_count_run(&service->admission, &request->tenant->queue, -1);
    service->metrics.runs[result->status]++;
    service->metrics.limits[result->limit]++;
    audit_run(service->audit, (struct audit_actor){record->summary.tenant, request->client->name},
              result);
    histogram_add(&service->metrics.run_time, recent_end(record, result));
}

const struct run_monitor service_run_monitor = {on_run_start, on_call_end, on_run_end};

static bool launch(struct service_request *request);

static void on_done(void *owner, const struct run_result *result)
{
    struct service_request *request = owner;
    if (result->status == RUN_PENDING && request->settings.may_stay_dormant)
        dormant_runs_add(request);
    request->handler.observer.on_done(request, result);
}

/* A dormant run that the store has moved on from is resumed by a replay, like any other. */
static void on_refused(void *owner, const struct error *error)
{
    struct service_request *request = owner;
    if (request->is_waking)
        launch(request);
    else
        request_refuse_if(request, error);
}

static void complete_settings(struct service_request *request)
{
    struct run_request *settings = &request->settings;
    request->observer = request->handler.observer;
    request->observer.on_done = on_done;
    request->observer.on_refused = on_refused;
    if (request->observer.on_approval)
        request->observer.on_approval = on_approval;
    settings->observer = &request->observer;
    settings->owner = request;
    if (request->tenant->name || request->tenant->is_pinned)
        settings->tenant_budget = &request->tenant->budget;
    settings->may_stay_dormant = request_is_remote(request) && request->functions;
    settings->refuses_without_worker = request_is_remote(request);
}

static struct run *start_or_resume(struct service_request *request, struct error *error)
{
    struct service *service = service_of(request);
    struct run *run = request->method == SERVICE_RESUME ? dormant_runs_wake(request) : NULL;
    request->is_waking = run != NULL;
    if (run)
        return run;
    /* Dormant runs may keep only as many workers as no admitted run needs. */
    size_t places = service->admission.limits.places, used = service->admission.used;
    dormant_runs_trim(service, places > used ? places - used : 0);
    return request->method == SERVICE_RUN
               ? run_start(&service->context, &request->settings, error)
               : run_resume(&service->context, &request->settings, request->params.id,
                            &request->params.answers, error);
}

/* False if the request has ended. */
static bool launch(struct service_request *request)
{
    struct service_params *params = &request->params;
    const struct run_request *settings = &request->settings;
    struct error error;
    complete_settings(request);
    request->run = start_or_resume(request, &error);
    if (request_refuse_if(request, request->run ? NULL : &error))
        return false;
    /* The run has its own copies now. */
    buf_free(&params->code);
    buf_free(&request->json_copy);
    /* A remote run with `keep` is stored from its start, so that another process can read or cancel
     * it. */
    if (settings->keep && request_is_remote(request))
        run_keep(request->run);
    if (request->handler.on_started)
        request->handler.on_started(request);
    return true;
}

static void on_admitted(struct admission_ticket *ticket, const struct error *refusal)
{
    struct service_request *request = CONTAINER_OF(ticket, struct service_request, ticket);
    if (request_refuse_if(request, refusal))
        return;
    histogram_add(&service_of(request)->metrics.queue_time, clock_steady_ms() - ticket->since_ms);
    launch(request);
}

/* The run never begins, so it needs no admission. A resume still stores its decisions. */
static void launch_and_abort(struct service_request *request)
{
    admission_leave(&service_of(request)->admission, &request->ticket);
    if (launch(request))
        run_abort(request->run);
}

/* A person's decision is kept even if the client that brought it has left. */
static void end_withdrawn(struct service_request *request)
{
    if (answers_decide(&request->params.answers))
        launch_and_abort(request);
    else
        request_refuse_if(request, &withdrawn);
}

/*
 * Admission shares the workers fairly among tenants, so only a request of the HTTP API, or one that
 * names a tenant, waits for it. Any other goes straight to the pool's queue: it is a local
 * caller's, or it came to /mcp, where the POST that brought it has been admitted already.
 */
static bool launch_in_turn(struct service_request *request, struct error *error)
{
    if (request->is_withdrawn) {
        end_withdrawn(request);
        return true;
    }
    if (!request_is_remote(request) && !request->params.tenant) {
        launch(request);
        return true;
    }
    struct span *input = &request->settings.input.json;
    if (!request_is_remote(request) && input->size) {
        buf_append(&request->json_copy, *input);
        *input = buf_span(&request->json_copy);
    }
    if (request->json_copy.failed)
        return error_no_memory(error);
    request->ticket = (struct admission_ticket){.places = 1, .on_verdict = on_admitted};
    admission_enter(&service_of(request)->admission, &request->tenant->queue, &request->ticket);
    return true;
}

static bool offer_and_launch(struct service_request *request, struct error *error)
{
    return request_offer_functions(request, error) && launch_in_turn(request, error);
}

bool request_start_run(struct service_request *request, struct error *error)
{
    const struct service_params *params = &request->params;
    struct origin origin = request->client->origin;
    if (request_is_remote(request))
        origin.functions = params->functions;
    origin_emit(&request->origin, &origin);
    if (request->origin.failed || params->code.failed)
        return error_no_memory(error);
    request->settings.origin = buf_span(&request->origin);
    request->settings.code = buf_span(&params->code);
    request->settings.retry_of = params->retry_of;
    request->settings.session = params->session;
    request->settings.idempotency_key = params->idempotency_key;
    return offer_and_launch(request, error);
}

static bool resume_stored(struct service_request *request, const struct stored_run *run,
                          struct error *error)
{
    struct origin origin = origin_read(run->origin);
    if (!rights_check_answers(request->client, &request->params.answers, run, error))
        return false;
    if (!request_is_remote(request))
        return offer_and_launch(request, error);
    /* Another front has other providers, so it must continue the run itself. */
    if (origin.front != FRONT_HTTP)
        return query_store_answers(request, error);
    if (origin.functions.size <= MAX_JSON_ON_LOOP) {
        request->params.functions = origin.functions;
        return offer_and_launch(request, error);
    }
    buf_append(&request->origin, origin.functions);
    request->params.functions = buf_span(&request->origin);
    return (!request->origin.failed || error_no_memory(error)) &&
           request_offload(request, request_read_functions, offer_and_launch, error);
}

static void on_run_read(void *owner, const struct stored_run *run, const struct error *failure)
{
    struct error error;
    if (!request_refuse_if(owner, failure) && !resume_stored(owner, run, &error))
        request_refuse_if(owner, &error);
}

static int compare_answers(const void *left, const void *right)
{
    const struct answer *a = left, *b = right;
    return (a->seq > b->seq) - (a->seq < b->seq);
}

bool request_resume_run(struct service_request *request, struct error *error)
{
    struct answers *answers = &request->params.answers;
    if (answers->count)
        qsort(answers->items, answers->count, sizeof *answers->items, compare_answers);
    bool must_check = rights_restrict_answers(request->client, answers);
    /* A remote client does not send its functions again: the dormant run or the origin has them. */
    const struct dormant_run *dormant = dormant_runs_find(request);
    if (dormant && !must_check)
        request->functions = host_set_retain(dormant->functions);
    else if (must_check || request_is_remote(request))
        return stored_read(request_context(request), request_scope(request), request->params.id,
                           on_run_read, request, error);
    return offer_and_launch(request, error);
}

void request_abort_run(struct service_request *request)
{
    /* A request in the queue is started and aborted at once, so that it ends in a run result. */
    if (admission_is_waiting(&request->ticket))
        launch_and_abort(request);
    else if (request->run)
        run_abort(request->run);
    else
        request->is_withdrawn = true;
}

void service_request_withdraw(struct service_request *request)
{
    request->is_withdrawn = true;
    if (admission_is_waiting(&request->ticket))
        end_withdrawn(request);
}

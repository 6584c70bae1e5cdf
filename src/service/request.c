/* The life of a request, from its init to its last callback. */
#include "base/scan.h"
#include "service/methods.h"

#define MAX_TENANT_SIZE 255

struct service_client service_client_for(struct service *service, enum front front)
{
    return (struct service_client){
        .service = service,
        .front = front,
        .origin.front = front,
        .defaults = supervisor_request(service->supervisor),
        .may_decide = true,
    };
}

void service_request_init(struct service_request *request, const struct service_client *client,
                          enum service_method method, const struct service_handler *handler)
{
    *request = (struct service_request){
        .settings = client->defaults,
        .handler = *handler,
        .catalog_timeouts = API_SEARCH_TIMEOUTS,
        .client = client,
        .method = method,
    };
    list_init(&request->link);
}

void service_request_fail(struct service_request *request, const struct error *error)
{
    if (!request->has_failed)
        request->error = *error;
    request->has_failed = true;
}

void service_request_set(struct service_request *request, char **param, struct span text)
{
    if (!text.data)
        return;
    free(*param);
    if (!(*param = span_dup(text)))
        service_request_fail(request, &(struct error){.message = "out of memory"});
}

void request_read_functions(struct service_request *request)
{
    const struct service_client *client = request->client;
    struct error error;
    if (request->has_failed || request->functions || !request->params.functions.data)
        return;
    request->functions = host_set_new(client->host_ops, client->host_owner);
    if (!(request->functions ? host_set_read(request->functions, request->params.functions, &error)
                             : error_no_memory(&error)))
        service_request_fail(request, &error);
}

bool request_offer_functions(struct service_request *request, struct error *error)
{
    request_read_functions(request);
    if (request->has_failed) {
        *error = request->error;
        return false;
    }
    return !request->functions ||
           (request->providers = host_set_offer(request->functions, &request->settings, error));
}

void request_continue(struct service_request *request, request_step *step)
{
    struct error error;
    if (request->has_failed)
        error = request->error;
    else if (step(request, &error))
        return;
    request_refuse_if(request, &error);
}

static void do_work(struct work_item *item)
{
    struct service_request *request = CONTAINER_OF(item, struct service_request, work_item);
    request->work(request);
}

static void on_work_done(struct work_item *item)
{
    struct service_request *request = CONTAINER_OF(item, struct service_request, work_item);
    request_continue(request, request->after_work);
}

/* A pinned tenant has a thread of its own, so that its long work delays nobody else's. */
bool request_offload(struct service_request *request, void (*work)(struct service_request *request),
                     request_step *after, struct error *error)
{
    struct tenant *tenant = request->tenant;
    struct work_thread **thread = tenant->is_pinned ? &tenant->thread : &tenant->service->thread;
    if (!*thread && !(*thread = work_thread_open(tenant->service->loop, NULL, NULL, error))) {
        error->kind = ERROR_BUSY; /* it lacked a descriptor or a thread */
        return false;
    }
    request->work = work;
    request->after_work = after;
    request->work_item = (struct work_item){do_work, on_work_done};
    work_thread_add(*thread, &request->work_item);
    return true;
}

static void read_unread_json(struct service_request *request)
{
    struct error error;
    if (!scan_validate(request->unread_json, SCAN_UNIQUE_KEYS, &error))
        error_wrap(&error, "the body");
    else if (scan_kind(request->unread_json) != SCAN_OBJECT)
        error_as(&error, ERROR_INVALID, "the body must be a JSON object");
    else {
        service_request_read(request, request->unread_json);
        request_read_functions(request);
        return;
    }
    service_request_fail(request, &error);
}

static bool start_method(struct service_request *request, struct error *error)
{
    static request_step *const methods[] = {
        [SERVICE_RUN] = request_start_run,
        [SERVICE_RESUME] = request_resume_run,
        [SERVICE_DESCRIBE] = describe_start,
        [SERVICE_LIST_RUNS] = query_list_runs,
        [SERVICE_GET_RUN] = query_get_run,
        [SERVICE_CANCEL_RUN] = query_cancel_run,
        [SERVICE_RESERVE_CALLS] = query_reserve_calls,
        [SERVICE_LIST_GRANTS] = query_list_grants,
        [SERVICE_REVOKE_GRANTS] = query_revoke_grants,
        [SERVICE_LIST_SESSIONS] = query_list_sessions,
        [SERVICE_END_SESSION] = query_end_session,
    };
    return methods[request->method](request, error);
}

static bool enter_service(struct service_request *request, struct error *error)
{
    struct service *service = request->client->service;
    if (service->is_closing)
        return error_set(error, "the sandbox is closed");
    if (span_of(request->params.tenant).size > MAX_TENANT_SIZE)
        return error_as(error, ERROR_INVALID, "tenant may have %d bytes at most", MAX_TENANT_SIZE);
    if (request->params.tenant)
        request->settings.tenant = request->params.tenant;
    request->tenant = tenant_acquire(service, request->settings.tenant, error);
    if (!request->tenant)
        return false;
    list_append(&service->requests, &request->link);
    if (request->unread_json.size > MAX_JSON_ON_LOOP)
        return request_offload(request, read_unread_json, start_method, error);
    if (request->unread_json.data)
        read_unread_json(request);
    request_continue(request, start_method);
    return true;
}

void service_request_submit(struct service_request *request)
{
    request_continue(request, enter_service);
}

bool request_refuse_if(struct service_request *request, const struct error *error)
{
    if (error)
        request->handler.observer.on_refused(request, error);
    return error != NULL;
}

void request_reply(struct service_request *request, struct buf *reply)
{
    if (reply->failed)
        request_refuse_if(request, &(struct error){.message = "out of memory"});
    else
        request->handler.on_reply(request, reply);
    buf_free(reply);
}

void service_request_abort(struct service_request *request)
{
    if (request->wait)
        describe_stop_waiting(request);
    else
        request_abort_run(request);
}

void service_request_destroy(struct service_request *request)
{
    if (!request->client)
        return;
    struct service *service = request->client->service;
    admission_leave(&service->admission, &request->ticket);
    tenant_release(request->tenant);
    service_params_free(request);
    describe_free(request);
    host_set_release(request->functions);
    free(request->providers);
    buf_free(&request->origin);
    buf_free(&request->json_copy);
    list_remove(&request->link);
    request->client = NULL;
    request->run = NULL;
    if (service->is_awaited && list_empty(&service->requests))
        uv_stop(service->loop);
}

/* The routes that the service answers: from an HTTP request to a service request, and back. */
#include "base/emit.h"
#include "base/utf8.h"
#include "front/http/routes.h"

#define SHOWN_PARAMETER_SIZE 64
#define LONG_REPLY (256 * KIB)

static struct http_request *request_of(void *owner)
{
    return CONTAINER_OF(owner, struct http_request, service);
}

static void add_location(struct http_request *request, const char *id)
{
    if (!http_request_is_streaming(request))
        buf_printf(&request->headers, "Location: /v1/runs/%s\n", id);
}

static void send_event(struct http_request *request, const char *name, struct buf *json)
{
    add_location(request, run_id(request->service.run));
    if (!json->failed)
        http_request_send_event(request, name, buf_span(json));
}

static void on_log(void *owner, const struct log_entry *entry)
{
    AUTO_BUF struct buf json = {0};
    log_entry_emit(&json, entry);
    send_event(request_of(owner), "log", &json);
}

static void on_call(void *owner, const struct call_record *call)
{
    AUTO_BUF struct buf json = {0};
    call_record_emit(&json, call);
    send_event(request_of(owner), "call", &json);
}

/* A run that the store may yet refuse begins its stream later, so that a refusal is a status. */
static void on_started(void *owner)
{
    struct http_request *request = request_of(owner);
    const struct service_params *params = &request->service.params;
    if (!http_request_accepts_events(request) || request->service.method != SERVICE_RUN ||
        params->idempotency_key || params->retry_of)
        return;
    add_location(request, run_id(request->service.run));
    http_request_begin_events(request);
}

/* For a reply that is safe to ask for again. True if the request has been refused instead. */
static bool refuse_if_over_budget(struct http_request *request, size_t size)
{
    const struct budget *budget = &request->client->tenant->budget;
    if (size <= LONG_REPLY || budget_fits_large(budget, size))
        return false;
    http_request_refuse_over_budget(request);
    return true;
}

static void on_done(void *owner, const struct run_result *result)
{
    struct http_request *request = request_of(owner);
    /* A long value goes last, from the memory that it is in: a copy would hold up the loop. */
    AUTO_BUF struct buf head = {0}, value = {0}, tail = {0};
    if (result->status == RUN_OK && result->value.json.size > LONG_REPLY)
        value = run_take_value(request->service.run);
    /* A stored run's value cannot be taken, so it is copied, and must fit the tenant's budget. */
    if (!value.size && refuse_if_over_budget(request, result->value.json.size))
        return;
    add_location(request, result->id);
    if (http_request_accepts_events(request))
        http_request_begin_events(request);
    struct result_omissions omitted = request->service.params.skip;
    omitted.value = value.size > 0;
    run_result_emit_open(&head, result, omitted);
    if (result->status == RUN_PENDING)
        host_set_emit_names(&head, request->service.functions);
    if (omitted.value) {
        emit_flag_field(&head, "tagged", result->value.tagged);
        emit_key(&head, "value");
    }
    buf_append_char(omitted.value ? &tail : &head, '}');
    http_request_reply_json(request, 200, BODY_PARTS(&head, &value, &tail));
}

static void on_reply(void *owner, struct buf *reply)
{
    struct http_request *request = request_of(owner);
    enum service_method method = request->service.method;
    bool is_accepted = request->service.is_unfinished && method != SERVICE_GET_RUN;
    if (refuse_if_over_budget(request, reply->size))
        return;
    if (method == SERVICE_DESCRIBE)
        http_request_reply_with(request, 200, TEXT_TYPE, BODY_PARTS(reply));
    else
        http_request_reply_json(request, is_accepted ? 202 : 200, BODY_PARTS(reply));
}

static void on_refused(void *owner, const struct error *error)
{
    http_request_fail(request_of(owner), error);
}

/*
 * A run goes on without its client if that can come back for the result. So does a resume, since a
 * broken connection must not undo a person's approval.
 */
static void on_gone(struct http_request *request)
{
    struct service_request *service = &request->service;
    if (!service->run)
        service_request_withdraw(service);
    else if (service->method == SERVICE_RUN && !service->settings.keep &&
             !service->params.idempotency_key)
        service_request_abort(service);
}

static bool read_list_parameter(struct service_request *service, const char *name,
                                const char *value, struct error *error)
{
    struct service_params *params = &service->params;
    if (strcmp(name, "limit") == 0) {
        params->limit = value[strspn(value, "0123456789")] ? 0 : strtoul(value, NULL, 10);
        return params->limit ||
               error_as(error, ERROR_INVALID, "limit must be a number, at least 1");
    }
    if (!is_one_of(span_of(name), "status after"))
        return error_as(error, ERROR_INVALID,
                        "there is no parameter \"%.*s\": use status, limit or after",
                        SPAN_ARGS(utf8_prefix(span_of(name), SHOWN_PARAMETER_SIZE)));
    service_request_set(service, strcmp(name, "status") == 0 ? &params->status : &params->after,
                        span_of(value));
    return true;
}

/* The query is not percent-decoded: no valid status, limit or cursor needs an escape. */
static bool read_list_query(struct http_request *request, struct error *error)
{
    AUTO_FREE char *query = span_dup(request->incoming->query);
    for (char *rest = query, *value; (value = strsep(&rest, "&"));) {
        const char *name = strsep(&value, "=");
        if (*name && !read_list_parameter(&request->service, name, value ? value : "", error))
            return false;
    }
    return query || error_no_memory(error);
}

/* The standard has the key in quotes, and most clients send it bare. */
static struct span idempotency_key_of(const struct http_request *request)
{
    struct span key = http_request_header(request, "Idempotency-Key");
    bool is_quoted = key.size > 1 && key.data[0] == '"' && key.data[key.size - 1] == '"';
    return is_quoted ? (struct span){key.data + 1, key.size - 2} : key;
}

/* A session's or a function's name may hold characters that clients escape, such as `:`. */
static void read_path_id(struct http_request *request)
{
    static const struct error has_nul = {ERROR_INVALID, "a path cannot hold %00"};
    struct service_request *service = &request->service;
    service_request_set(service, &service->params.id, request->path_id);
    if (service->params.id && !http_unescape(service->params.id))
        service_request_fail(service, &has_nul);
}

void route_service(struct http_request *request)
{
    struct service_handler handler = {
        {.on_done = on_done, .on_refused = on_refused}, on_started, on_reply};
    if (http_request_accepts_events(request)) {
        handler.observer.on_log = on_log;
        handler.observer.on_call = on_call;
    }
    struct service_request *service = &request->service;
    struct service_params *params = &service->params;
    service_request_init(service, &request->client->client, request->method, &handler);
    read_path_id(request);
    if (request->method == SERVICE_RUN) {
        service_request_set(service, &params->idempotency_key, idempotency_key_of(request));
        service->settings.approval = APPROVAL_LATER;
    }
    struct error error;
    if (request->method == SERVICE_LIST_RUNS && !read_list_query(request, &error))
        service_request_fail(service, &error);
    if (strcmp(request->incoming->method, "POST") == 0)
        service->unread_json = request->body.size ? buf_span(&request->body) : SPAN("{}");
    request->on_gone = on_gone;
    service_request_submit(service);
}

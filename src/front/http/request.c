#include "front/http/request.h"

#include <microhttpd.h>

#include "base/emit.h"
#include "base/timer.h"

/* Well within the minute after which proxies give up on a silent stream. */
#define HEARTBEAT_MS 15000
/* How many bodies of the largest size one tenant may have in memory. */
#define BODIES_PER_TENANT 16

struct buf http_request_take_body(struct http_request *request)
{
    struct buf body = buf_move(&request->body);
    if (body.size) {
        request->client->tenant->body_bytes -= body.size;
        budget_release(&request->client->tenant->budget, body.size);
    }
    return body;
}

static void http_request_free(struct http_request *request)
{
    struct api_server *server = request->server;
    service_request_destroy(&request->service);
    timer_free(request->heartbeat);
    struct buf body = http_request_take_body(request);
    buf_free(&body);
    buf_free(&request->headers);
    free(request);
    api_server_end_request(server);
}

void http_request_refuse_over_budget(struct http_request *request)
{
    http_request_refuse(request, 429,
                        "this tenant's runs, requests and unread replies already hold %zu bytes "
                        "(pool.tenantMemoryMb)",
                        request->client->tenant->budget.used);
}

static void on_body(void *owner, struct span bytes)
{
    struct http_request *request = owner;
    struct tenant *tenant = request->client->tenant;
    size_t *held = &tenant->body_bytes;
    size_t most = BODIES_PER_TENANT * request->server->settings.max_body_bytes;
    if (*held + bytes.size > most) {
        http_request_refuse(request, 429, "this tenant's open requests already hold %zu bytes",
                            *held);
    } else if (tenant->budget.used > request->body.size &&
               !budget_fits(&tenant->budget, bytes.size)) {
        http_request_refuse_over_budget(request);
    } else if (!buf_reserve(&request->body, bytes.size)) {
        http_request_refuse(request, 503, "out of memory");
    } else {
        buf_append(&request->body, bytes);
        *held += bytes.size;
        budget_charge(&tenant->budget, bytes.size);
    }
}

static void on_end(void *owner, struct span unused)
{
    (void)unused;
    struct http_request *request = owner;
    http_route *route = request->route;
    request->route = NULL;
    route(request);
}

static void on_gone(void *owner)
{
    struct http_request *request = owner;
    request->exchange = NULL;
    request->incoming = NULL;
    if (request->route)
        http_request_free(request);
    else if (request->on_gone)
        request->on_gone(request);
}

struct http_request *http_request_new(struct api_server *server, struct http_exchange *exchange,
                                      const struct http_incoming *incoming)
{
    struct http_request *request = malloc(sizeof *request);
    if (!request) {
        http_exchange_abort(exchange);
        return NULL;
    }
    *request = (struct http_request){.server = server, .incoming = incoming, .exchange = exchange};
    server->open_requests++;
    return request;
}

void http_request_await_body(struct http_request *request, http_route *route)
{
    static const struct http_exchange_handler handler = {on_body, on_end, .on_gone = on_gone};
    struct budget *budget = &request->client->tenant->budget;
    /* A tenant must be able to cancel a run, which may be what frees its memory. */
    if (!budget_fits(budget, 0) && request->method != SERVICE_CANCEL_RUN) {
        http_request_refuse_over_budget(request);
        return;
    }
    http_exchange_set_budget(request->exchange, budget);
    request->route = route;
    http_exchange_attach(request->exchange, &handler, request);
}

struct span http_request_header(const struct http_request *request, const char *name)
{
    return request->incoming ? http_find_header(request->incoming->headers, name) : SPAN_NONE;
}

bool http_request_accepts_events(const struct http_request *request)
{
    struct span accept = http_request_header(request, "Accept"), type = SPAN("text/event-stream");
    return accept.size && memmem(accept.data, accept.size, type.data, type.size);
}

/* Completes the headers. False if the client has left. */
static bool prepare_response(struct http_request *request, int status, const char *type)
{
    struct buf *headers = &request->headers;
    if (type)
        buf_printf(headers, "Content-Type: %s\nX-Content-Type-Options: nosniff\n", type);
    if (!http_find_header(buf_span(headers), "Cache-Control").data)
        buf_append_text(headers, "Cache-Control: no-store\n");
    if (status == 429 || status == 503)
        buf_append_text(headers, "Retry-After: 1\n");
    request->server->main.service->metrics.responses[status] += request->exchange != NULL;
    return request->exchange;
}

void http_request_reply(struct http_request *request, int status, const char *type,
                        struct span body)
{
    if (prepare_response(request, status, type))
        http_exchange_respond(request->exchange, status, buf_span(&request->headers), body);
    http_request_free(request);
}

static bool has_failed(struct buf *const *parts)
{
    return *parts && ((*parts)->failed || has_failed(parts + 1));
}

static void write_parts(struct http_request *request, struct buf *const *parts)
{
    for (; request->exchange && *parts; parts++)
        http_exchange_write_taken(request->exchange, *parts);
}

void http_request_reply_with(struct http_request *request, int status, const char *type,
                             struct buf *const *parts)
{
    if (has_failed(parts)) {
        http_request_refuse(request, 500, "out of memory");
        return;
    }
    write_parts(request, parts);
    http_request_reply(request, status, type, SPAN(""));
}

void http_request_reply_json(struct http_request *request, int status, struct buf *const *parts)
{
    if (!http_request_is_streaming(request) || !request->exchange || has_failed(parts)) {
        http_request_reply_with(request, status, "application/json", parts);
        return;
    }
    http_exchange_write(request->exchange, SPAN("event: result\ndata: "));
    write_parts(request, parts);
    http_exchange_write(request->exchange, SPAN("\n\n"));
    http_request_end_events(request);
}

void problem_emit(struct buf *out, int status, const char *detail)
{
    buf_append_char(out, '{');
    emit_text_field(out, "title", MHD_get_reason_phrase_for((unsigned)status));
    emit_integer_field(out, "status", status);
    emit_text_field(out, "detail", detail);
    buf_append_char(out, '}');
}

void http_request_refuse(struct http_request *request, int status, const char *format, ...)
{
    AUTO_BUF struct buf detail = {0}, problem = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&detail, format, arguments);
    va_end(arguments);

    problem_emit(&problem, status, buf_text(&detail));
    if (http_request_is_streaming(request)) {
        http_request_send_event(request, "error", buf_span(&problem));
        http_request_end_events(request);
        return;
    }
    if (status == 401)
        buf_append_text(&request->headers, "WWW-Authenticate: Bearer realm=\"hutch\"\n");
    http_request_reply(request, status, "application/problem+json", buf_span(&problem));
}

void http_request_fail(struct http_request *request, const struct error *error)
{
    static const int statuses[] = {
        [ERROR_FAILED] = 500,     [ERROR_INVALID] = 400,  [ERROR_BUSY] = 503,
        [ERROR_MISSING] = 404,    [ERROR_CONFLICT] = 409, [ERROR_FORBIDDEN] = 403,
        [ERROR_OVER_SHARE] = 429,
    };
    if (error->kind == ERROR_FORBIDDEN && request->client == request->server->anonymous)
        http_request_refuse(
            request, 401,
            "to approve or reject, send the token that the server printed at its start");
    else
        http_request_refuse(request, statuses[error->kind], "%s", error->message);
}

static void send_heartbeat(void *owner)
{
    struct http_request *request = owner;
    if (request->exchange)
        http_exchange_write(request->exchange, SPAN(":\n\n"));
    timer_start(request->heartbeat, HEARTBEAT_MS);
}

bool http_request_is_streaming(const struct http_request *request)
{
    return request->heartbeat != NULL;
}

void http_request_begin_events(struct http_request *request)
{
    if (http_request_is_streaming(request) || !request->exchange)
        return;
    request->heartbeat = timer_new(&request->server->main.loop, send_heartbeat, request);
    if (!request->heartbeat)
        return; /* the response will come whole */
    timer_start(request->heartbeat, HEARTBEAT_MS);
    buf_append_text(&request->headers, "X-Accel-Buffering: no\n"); /* for nginx */
    prepare_response(request, 200, "text/event-stream");
    http_exchange_begin(request->exchange, 200, buf_span(&request->headers));
}

void http_request_send_event(struct http_request *request, const char *name, struct span json)
{
    http_request_begin_events(request);
    if (!request->exchange || !http_request_is_streaming(request))
        return;
    const struct span parts[] = {SPAN("event: "), span_of(name), SPAN("\ndata: "), json,
                                 SPAN("\n\n")};
    for (size_t at = 0; at < COUNT_OF(parts); at++)
        http_exchange_write(request->exchange, parts[at]);
}

void http_request_end_events(struct http_request *request)
{
    if (request->exchange)
        http_exchange_end(request->exchange);
    http_request_free(request);
}

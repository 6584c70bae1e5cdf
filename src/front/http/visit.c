#include "front/http/visit.h"

#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/emit.h"
#include "base/timer.h"

/* Well within the minute after which proxies give up on a silent stream. */
#define HEARTBEAT_MS 15000
/* How many bodies of the largest size one tenant may have in memory. */
#define BODIES_PER_TENANT 16

struct buf visit_take_body(struct visit *visit)
{
    struct buf body = visit->body;
    visit->body = (struct buf){0};
    if (body.size)
        visit->caller->tenant->body_bytes -= body.size;
    return body;
}

static void visit_free(struct visit *visit)
{
    struct service *service = visit->service;
    if (visit->free_data)
        visit->free_data(visit->data);
    admission_leave(&service->admission, &visit->ticket);
    timer_free(visit->heartbeat);
    struct buf body = visit_take_body(visit);
    buf_free(&body);
    buf_free(&visit->headers);
    free(visit);
    service_end_work(service);
}

static void take_step(struct visit *visit)
{
    visit_step *step = visit->next;
    visit->next = NULL;
    step(visit);
}

static void on_body(void *owner, struct span bytes)
{
    struct visit *visit = owner;
    size_t *held = &visit->caller->tenant->body_bytes;
    size_t most = BODIES_PER_TENANT * visit->service->settings.max_body_bytes;
    if (*held + bytes.size > most) {
        visit_refuse(visit, 429, "this tenant's open requests already hold %zu bytes", *held);
    } else if (!buf_reserve(&visit->body, bytes.size)) {
        visit_refuse(visit, 503, "out of memory");
    } else {
        buf_append(&visit->body, bytes);
        *held += bytes.size;
    }
}

static void on_end(void *owner, struct span unused)
{
    (void)unused;
    take_step(owner);
}

static void on_gone(void *owner)
{
    struct visit *visit = owner;
    visit->exchange = NULL;
    visit->incoming = NULL;
    if (visit->next)
        visit_free(visit);
    else if (visit->on_gone)
        visit->on_gone(visit->data);
}

struct visit *visit_new(struct service *service, struct http_exchange *exchange,
                        const struct http_incoming *incoming)
{
    struct visit *visit = malloc(sizeof *visit);
    if (!visit) {
        http_exchange_abort(exchange);
        return NULL;
    }
    *visit = (struct visit){.service = service, .incoming = incoming, .exchange = exchange};
    service->work++;
    return visit;
}

void visit_await_body(struct visit *visit, visit_step *next)
{
    static const struct http_exchange_handler handler = {on_body, on_end, .on_gone = on_gone};
    visit->next = next;
    http_exchange_attach(visit->exchange, &handler, visit);
}

static void on_verdict(struct ticket *ticket, enum verdict_on_ticket verdict)
{
    struct visit *visit = CONTAINER_OF(ticket, struct visit, ticket);
    const struct admission_options *limits = &visit->service->admission.options;
    switch (verdict) {
    case TICKET_GRANTED:
        histogram_add(&visit->service->metrics.queue_time, clock_steady_ms() - ticket->since_ms);
        take_step(visit);
        break;
    case TICKET_OVER_SHARE:
        visit_refuse(visit, 429,
                     "the queue is full, and this tenant has more than its share of it");
        break;
    case TICKET_QUEUE_FULL:
        visit_refuse(visit, 503, "all %zu workers are taken and %zu more runs wait (pool.queue)",
                     limits->places, limits->queue);
        break;
    case TICKET_TIMED_OUT:
        visit_refuse(visit, 503, "no worker came free within %.0f ms (http.queueTimeoutMs)",
                     limits->patience_ms);
        break;
    }
}

void visit_await_turn(struct visit *visit, size_t places, visit_step *next)
{
    if (!visit->exchange) {
        visit_free(visit);
        return;
    }
    visit->next = next;
    visit->ticket = (struct ticket){places, on_verdict};
    if (admission_enter(&visit->service->admission, &visit->caller->tenant->party, &visit->ticket))
        on_verdict(&visit->ticket, TICKET_GRANTED);
}

struct span visit_json(const struct visit *visit)
{
    return visit->body.size ? buf_span(&visit->body) : SPAN("{}");
}

struct stored_scope visit_scope(const struct visit *visit)
{
    return (struct stored_scope){visit->caller->grant->tenant};
}

struct span visit_header(const struct visit *visit, const char *name)
{
    return visit->incoming ? http_find_header(visit->incoming->headers, name) : SPAN_NONE;
}

bool visit_accepts_events(const struct visit *visit)
{
    struct span accept = visit_header(visit, "Accept"), type = SPAN("text/event-stream");
    return accept.size && memmem(accept.data, accept.size, type.data, type.size);
}

/* Completes the headers. False if there is nobody left to send them to. */
static bool prepare_answer(struct visit *visit, int status, const char *type)
{
    struct buf *headers = &visit->headers;
    if (type)
        buf_printf(headers, "Content-Type: %s\nX-Content-Type-Options: nosniff\n", type);
    if (!http_find_header(buf_span(headers), "Cache-Control").data)
        buf_append_text(headers, "Cache-Control: no-store\n");
    if (status == 429 || status == 503)
        buf_append_text(headers, "Retry-After: 1\n");
    visit->service->metrics.responses[status] += visit->exchange != NULL;
    return visit->exchange;
}

void visit_reply(struct visit *visit, int status, const char *type, struct span body)
{
    if (prepare_answer(visit, status, type))
        http_exchange_respond(visit->exchange, status, buf_span(&visit->headers), body);
    visit_free(visit);
}

void visit_reply_json(struct visit *visit, int status, const struct buf *json)
{
    if (json->failed) {
        visit_refuse(visit, 500, "out of memory");
    } else if (visit_is_streaming(visit)) {
        visit_send_event(visit, "result", buf_span(json));
        visit_end_events(visit);
    } else {
        visit_reply(visit, status, "application/json", buf_span(json));
    }
}

void problem_emit(struct buf *out, int status, const char *detail)
{
    buf_append_char(out, '{');
    emit_text_field(out, "title", MHD_get_reason_phrase_for((unsigned)status));
    emit_integer_field(out, "status", status);
    emit_text_field(out, "detail", detail);
    buf_append_char(out, '}');
}

void visit_refuse(struct visit *visit, int status, const char *format, ...)
{
    char detail[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);

    AUTO_BUF struct buf problem = {0};
    problem_emit(&problem, status, detail);
    if (visit_is_streaming(visit)) {
        visit_send_event(visit, "error", buf_span(&problem));
        visit_end_events(visit);
        return;
    }
    if (status == 401)
        buf_append_text(&visit->headers, "WWW-Authenticate: Bearer realm=\"hutch\"\n");
    visit_reply(visit, status, "application/problem+json", buf_span(&problem));
}

void visit_fail(struct visit *visit, const struct error *error)
{
    static const int statuses[] = {
        [ERROR_FAILED] = 500,  [ERROR_INVALID] = 400,  [ERROR_BUSY] = 503,
        [ERROR_MISSING] = 404, [ERROR_CONFLICT] = 409,
    };
    visit_refuse(visit, statuses[error->kind], "%s", error->message);
}

static void beat(void *owner)
{
    struct visit *visit = owner;
    if (visit->exchange)
        http_exchange_write(visit->exchange, SPAN(":\n\n"));
    timer_start(visit->heartbeat, HEARTBEAT_MS);
}

bool visit_is_streaming(const struct visit *visit)
{
    return visit->heartbeat != NULL;
}

void visit_begin_events(struct visit *visit)
{
    if (visit_is_streaming(visit) || !visit->exchange)
        return;
    visit->heartbeat = timer_new(visit->service->supervisor->context.loop, beat, visit);
    if (!visit->heartbeat)
        return; /* the answer will come whole */
    timer_start(visit->heartbeat, HEARTBEAT_MS);
    buf_append_text(&visit->headers, "X-Accel-Buffering: no\n"); /* for nginx */
    prepare_answer(visit, 200, "text/event-stream");
    http_exchange_begin(visit->exchange, 200, buf_span(&visit->headers));
}

void visit_send_event(struct visit *visit, const char *name, struct span json)
{
    visit_begin_events(visit);
    if (!visit->exchange || !visit_is_streaming(visit))
        return;
    const struct span parts[] = {SPAN("event: "), span_of(name), SPAN("\ndata: "), json,
                                 SPAN("\n\n")};
    for (size_t at = 0; at < COUNT_OF(parts); at++)
        http_exchange_write(visit->exchange, parts[at]);
}

void visit_end_events(struct visit *visit)
{
    if (visit->exchange)
        http_exchange_end(visit->exchange);
    visit_free(visit);
}

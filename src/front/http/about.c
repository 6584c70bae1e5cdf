/* What the server tells of itself: its declarations, its load, its health. */
#include "base/emit.h"
#include "base/members.h"
#include "base/scan.h"
#include "front/http/functions.h"
#include "front/http/routes.h"
#include "run/api.h"

#define TEXT_TYPE "text/plain; charset=utf-8"
#define LATENCY_WINDOW_MS 10000

struct inquiry {
    struct run_request request;
    struct client_functions functions;
};

static void free_inquiry(void *data)
{
    client_functions_free(&((struct inquiry *)data)->functions);
    free(data);
}

static void send_declarations(void *owner)
{
    struct visit *visit = owner;
    const struct inquiry *inquiry = visit->data;
    struct error error;
    AUTO_BUF struct buf text = {0};
    if (api_declare(&inquiry->request, &text, &error))
        visit_reply(visit, 200, TEXT_TYPE, buf_span(&text));
    else
        visit_fail(visit, &error);
}

void route_types(struct visit *visit)
{
    if (!guard_json_body(visit))
        return;
    struct inquiry *inquiry = visit->data = malloc(sizeof *inquiry);
    if (!inquiry) {
        visit_refuse(visit, 503, "out of memory");
        return;
    }
    *inquiry = (struct inquiry){visit->caller->request};
    visit->free_data = free_inquiry;

    struct error error;
    struct span functions = SPAN_NONE;
    if (!MEMBERS_READ(visit_json(visit), MEMBERS_STRICT, &error, MEMBER("functions", &functions)) ||
        !client_functions_offer(&inquiry->functions, functions, &inquiry->request, &error))
        visit_fail(visit, &error);
    else if (!api_wait_start(visit->caller->context.loop, &inquiry->request, API_SEARCH_PATIENCE,
                             send_declarations, visit))
        send_declarations(visit);
}

static void emit_pool(struct buf *out, const struct service *service)
{
    struct pool_stats pool = service_pool_stats(service);
    emit_json_field(out, "pool", SPAN("{"));
    emit_integer_field(out, "idle", (int64_t)pool.idle);
    emit_integer_field(out, "starting", (int64_t)pool.starting);
    emit_integer_field(out, "busy", (int64_t)pool.leased);
    emit_integer_field(out, "max", (int64_t)service->admission.options.places);
    emit_integer_field(out, "queued", (int64_t)service->admission.waiting);
    emit_integer_field(out, "warmStarts", (int64_t)pool.warm_starts);
    emit_integer_field(out, "coldStarts", (int64_t)pool.cold_starts);
    buf_append_char(out, '}');
}

void route_status(struct visit *visit)
{
    const struct caller *caller = visit->caller;
    AUTO_BUF struct buf json = {0};
    buf_append_char(&json, '{');
    emit_text_field(&json, "version", HUTCH_VERSION);
    emit_text_field(&json, "tenant", caller->grant->tenant);
    emit_boolean_field(&json, "approve", caller->grant->may_approve);
    emit_integer_field(&json, "maxBodyBytes", (int64_t)visit->service->settings.max_body_bytes);
    emit_key(&json, "caps");
    caps_emit(&json, &caller->request.caps);
    emit_pool(&json, visit->service);
    emit_key(&json, "latencyMs");
    recent_emit_latency(&json, &caller->tenant->recent, LATENCY_WINDOW_MS);
    buf_append_char(&json, '}');
    visit_reply_json(visit, 200, &json);
}

void route_health(struct visit *visit)
{
    visit_reply(visit, 200, TEXT_TYPE, SPAN("ok\n"));
}

/* The store has no say: every replica would drop out with it, though most runs never touch it. */
void route_readiness(struct visit *visit)
{
    if (visit->service->is_draining)
        visit_refuse(visit, 503, "this server is shutting down");
    else if (!visit->service->is_ready)
        visit_refuse(visit, 503, "the first worker is starting");
    else
        route_health(visit);
}

void route_metrics(struct visit *visit)
{
    AUTO_BUF struct buf text = {0};
    metrics_emit(&text, visit->service);
    if (text.failed)
        visit_refuse(visit, 503, "out of memory");
    else
        visit_reply(visit, 200, "text/plain; version=0.0.4; charset=utf-8", buf_span(&text));
}

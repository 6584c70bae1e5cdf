/* The server's status, health and metrics. */
#include "base/emit.h"
#include "front/http/routes.h"
#include "store/store.h"

#define LATENCY_WINDOW_MS 10000

static void emit_pool(struct buf *out, const struct service *service)
{
    struct pool_stats pool = pool_stats(service->context.pool);
    emit_json_field(out, "pool", SPAN("{"));
    emit_integer_field(out, "idle", (int64_t)pool.idle);
    emit_integer_field(out, "starting", (int64_t)pool.starting);
    emit_integer_field(out, "busy", (int64_t)pool.leased);
    emit_integer_field(out, "max", (int64_t)service->admission.limits.places);
    emit_integer_field(out, "queued", (int64_t)service->admission.waiting);
    emit_integer_field(out, "warmStarts", (int64_t)pool.warm_starts);
    emit_integer_field(out, "coldStarts",
                       (int64_t)(pool.cold_starts - service->metrics.uncounted_cold_starts));
    buf_append_char(out, '}');
}

void route_status(struct http_request *request)
{
    const struct api_client *client = request->client;
    AUTO_BUF struct buf json = {0};
    buf_append_char(&json, '{');
    emit_text_field(&json, "version", HUTCH_VERSION);
    emit_text_field(&json, "tenant", client->rights->tenant);
    emit_boolean_field(&json, "approve", client->rights->may_approve);
    emit_integer_field(&json, "maxBodyBytes", (int64_t)request->server->settings.max_body_bytes);
    emit_key(&json, "caps");
    caps_emit(&json, &client->client.defaults.caps);
    emit_pool(&json, request->server->main.service);
    emit_key(&json, "latencyMs");
    recent_emit_latency(&json, client->tenant, LATENCY_WINDOW_MS);
    buf_append_char(&json, '}');
    http_request_reply_json(request, 200, BODY_PARTS(&json));
}

void route_health(struct http_request *request)
{
    http_request_reply(request, 200, TEXT_TYPE, SPAN("ok\n"));
}

void route_readiness(struct http_request *request)
{
    const struct store *store = request->server->main.service->context.store;
    bool judges_store = !span_is(request->incoming->query, "exclude=store");
    if (request->server->is_draining)
        http_request_refuse(request, 503, "this server is shutting down");
    else if (!request->server->is_ready)
        http_request_refuse(request, 503, "the first worker is starting");
    else if (judges_store && store_outage(store)) /* its reason would name hosts to anyone */
        http_request_refuse(request, 503, "the store is out of reach: runs that need it fail");
    else
        route_health(request);
}

void route_metrics(struct http_request *request)
{
    AUTO_BUF struct buf text = {0};
    metrics_emit(&text, request->server->main.service);
    http_request_reply_with(request, 200, "text/plain; version=0.0.4; charset=utf-8",
                            BODY_PARTS(&text));
}

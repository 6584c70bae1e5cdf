#include "base/timer.h"
#include "front/gateway/gateway.h"
#include "front/http/routes.h"

/* Past the limit, for refusals and for probes. */
#define SPARE_CONNECTIONS 256

static void destroy(struct service *service)
{
    lease_release(service->trial);
    http_server_free(service->server);
    timer_free(service->drain_timer);
    audit_close(service->audit);
    admission_destroy(&service->admission);
    callers_close(service);
    http_settings_free(&service->settings);
    buf_free(&service->too_large);
    free(service);
}

static void on_part_closed(struct service *service)
{
    if (service->open_gateways)
        return;
    struct service_options options = service->options;
    destroy(service);
    options.on_closed(options.owner);
}

static void on_gateway_closed(void *owner)
{
    struct service *service = ((struct caller *)owner)->service;
    service->open_gateways--;
    on_part_closed(service);
}

static void on_last_response(void *owner)
{
    struct service *service = owner;
    http_server_free(take_pointer(&service->server));
    for (size_t at = 0; at < service->settings.grant_count; at++) {
        struct caller *caller = &service->callers[at];
        if (caller->gateway)
            gateway_close(caller->gateway, on_gateway_closed);
    }
    on_part_closed(service);
}

/* The port stays open until now, so that probes and late clients get an answer. */
static void on_work_done(void *owner)
{
    struct service *service = owner;
    if (service->work || service->is_closing)
        return;
    service->is_closing = true;
    http_server_drain(service->server, on_last_response);
}

void service_end_work(struct service *service)
{
    if (--service->work == 0 && service->is_draining)
        timer_start(service->drain_timer, 0);
}

void service_drain(struct service *service)
{
    if (service->is_draining)
        return;
    service->is_draining = true;
    lease_release(take_pointer(&service->trial));
    for (size_t at = 0; at < service->settings.grant_count; at++)
        mcp_end_subscriptions(&service->callers[at]);
    timer_start(service->drain_timer, 0);
}

static void end_trial(struct service *service, const struct error *error)
{
    lease_release(take_pointer(&service->trial));
    service->is_ready = !error;
    service->options.on_ready(service->options.owner, error);
}

static void on_trial_ready(void *owner)
{
    end_trial(owner, NULL);
}

static void on_trial_lost(void *owner, enum lease_loss loss, const char *why)
{
    (void)loss;
    struct error error;
    error_set(&error, "%s", why);
    end_trial(owner, &error);
}

/* A replica whose kernel refuses the confinement should fail at its start, not at each run. */
static bool begin_trial(struct service *service, struct error *error)
{
    /* The pool is new, so the lease has to wait; and it is released before any frame can come. */
    static const struct lease_handler handler = {on_trial_ready, .on_lost = on_trial_lost};
    struct pool *pool = service->supervisor->context.pool;
    service->trial = pool_lease(pool, FLAVOR_PLAIN, &handler, service, error);
    service->at_start = pool_stats(pool);
    return service->trial;
}

struct pool_stats service_pool_stats(const struct service *service)
{
    struct pool_stats stats = pool_stats(service->supervisor->context.pool);
    stats.cold_starts -= service->at_start.cold_starts;
    return stats;
}

static bool start_listening(struct service *service, struct error *error)
{
    const struct http_settings *settings = &service->settings;
    AUTO_BUF struct buf detail = {0};
    buf_printf(&detail, "the body is larger than %zu bytes (http.maxBodyBytes)",
               settings->max_body_bytes);
    problem_emit(&service->too_large, 413, buf_text(&detail));
    struct http_server_options options = {
        .host = service->options.host,
        .port = service->options.port,
        .why_only_loopback = service->anonymous
                                 ? "anyone could run code here, unless the config has \"tokens\""
                                 : NULL,
        .max_body_bytes = settings->max_body_bytes,
        .max_connections = (unsigned)settings->max_connections,
        .spare_connections = SPARE_CONNECTIONS,
        .timeout_seconds = (unsigned)((settings->client_timeout_ms + 999) / 1000),
        .on_request = routes_take_request,
        .too_large_json = buf_text(&service->too_large),
    };
    service->server = http_server_open(service->supervisor->context.loop, &options, service, error);
    return service->server;
}

static bool open_parts(struct service *service, struct error *error)
{
    uv_loop_t *loop = service->supervisor->context.loop;
    const struct config *config = service->supervisor->config;
    if (!http_settings_read(&service->settings, config, error) || !callers_open(service, error))
        return false;
    struct admission_options sharing = {config->pool.max, config->pool.queue, service->tenant_count,
                                        (double)service->settings.queue_timeout_ms};
    service->drain_timer = timer_new(loop, on_work_done, service);
    if (!service->drain_timer || !admission_init(&service->admission, loop, &sharing))
        return error_no_memory(error);
    service->audit = audit_open(loop, service->settings.audit, error);
    return service->audit && start_listening(service, error) && begin_trial(service, error);
}

struct service *service_open(struct supervisor *supervisor, const struct service_options *options,
                             struct error *error)
{
    struct service *service = calloc(1, sizeof *service);
    if (!service) {
        error_no_memory(error);
        return NULL;
    }
    service->options = *options;
    service->supervisor = supervisor;
    if (open_parts(service, error))
        return service;
    destroy(service);
    return NULL;
}

const char *service_url(const struct service *service)
{
    return http_server_url(service->server);
}

const char *service_approver_token(const struct service *service)
{
    return service->anonymous ? service->approver_token : NULL;
}

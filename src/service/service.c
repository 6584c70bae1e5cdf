#include "service/service.h"

#include "service/dormant_runs.h"
#include "service/methods.h"

#define QUEUE_TIMEOUT_MS 30000

struct service *service_open(uv_loop_t *loop, const struct config *config, struct error *error)
{
    struct service *service = malloc(sizeof *service);
    if (!service) {
        error_no_memory(error);
        return NULL;
    }
    *service = (struct service){.loop = loop};
    list_init(&service->ended_runs);
    list_init(&service->dormant_runs);
    list_init(&service->requests);
    struct admission_limits limits = {config->pool.max, config->pool.queue, QUEUE_TIMEOUT_MS};
    if (admission_init(&service->admission, loop, limits) || error_no_memory(error))
        service->supervisor = supervisor_open(loop, config, error);
    if (!service->supervisor) {
        service_close(service);
        return NULL;
    }
    service->context = service->supervisor->context;
    service->context.monitor = &service_run_monitor;
    return service;
}

void service_await_idle(struct service *service)
{
    if (!service)
        return;
    service->is_awaited = true;
    while (!list_empty(&service->requests) && uv_run(service->loop, UV_RUN_DEFAULT))
        continue;
    service->is_awaited = false;
}

void service_abort_all(struct service *service)
{
    if (!service)
        return;
    service->is_closing = true;
    LIST_EACH(link, &service->requests)
        service_request_abort(CONTAINER_OF(link, struct service_request, link));
    service_await_idle(service);
}

void service_close(struct service *service)
{
    if (!service)
        return;
    service_abort_all(service);
    dormant_runs_trim(service, 0);
    tenants_free(service);
    if (service->thread)
        work_thread_close(service->thread);
    audit_close(service->audit);
    admission_destroy(&service->admission);
    if (service->supervisor)
        supervisor_close(service->supervisor);
    free(service);
}

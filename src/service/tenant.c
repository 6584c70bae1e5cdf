#include "service/tenant.h"

#include <search.h>

#include "base/work_thread.h"
#include "service/recent.h"

#define DEFAULT_MEMORY_MB 256

static int compare_names(const void *left, const void *right)
{
    const struct tenant *a = left, *b = right;
    return span_compare(span_of(a->name), span_of(b->name));
}

static void free_tenant(void *node)
{
    struct tenant *tenant = node;
    recent_free_all(tenant);
    if (tenant->thread)
        work_thread_close(tenant->thread);
    free(tenant);
}

static size_t memory_limit(const struct config *config)
{
    size_t for_a_run = (size_t)config->caps.memory_mb;
    size_t usual = for_a_run > DEFAULT_MEMORY_MB ? for_a_run : DEFAULT_MEMORY_MB;
    return (config->tenant_memory_mb ? config->tenant_memory_mb : usual) * MIB;
}

static struct tenant *add_tenant(struct service *service, struct span name)
{
    AUTO_FREE struct tenant *tenant = malloc(sizeof *tenant + name.size + 1);
    if (!tenant)
        return NULL;
    *tenant = (struct tenant){.service = service,
                              .budget.limit = memory_limit(service->supervisor->config)};
    if (name.data)
        tenant->name = memcpy(tenant + 1, name.data, name.size + 1);
    tenant_queue_init(&tenant->queue);
    list_init(&tenant->running);
    list_init(&tenant->ended);
    return tsearch(tenant, &service->tenants, compare_names) ? take_pointer(&tenant) : NULL;
}

struct tenant *tenant_acquire(struct service *service, const char *name, struct error *error)
{
    struct tenant **found = tfind(&(struct tenant){name}, &service->tenants, compare_names);
    struct tenant *tenant = found ? *found : add_tenant(service, span_of(name));
    if (tenant)
        tenant->references++;
    else
        error_no_memory(error);
    return tenant;
}

struct tenant *tenant_pin(struct service *service, const char *name, struct error *error)
{
    struct tenant *tenant = tenant_acquire(service, name, error);
    if (tenant && !tenant->is_pinned) {
        tenant->is_pinned = true;
        service->admission.known_tenants++;
    }
    return tenant;
}

void tenant_release(struct tenant *tenant)
{
    if (!tenant || --tenant->references)
        return;
    tdelete(tenant, &tenant->service->tenants, compare_names);
    free_tenant(tenant);
}

void tenants_free(struct service *service)
{
    tdestroy(take_pointer(&service->tenants), free_tenant);
}

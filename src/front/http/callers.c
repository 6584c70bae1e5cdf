/* Who may call, whose runs they make, and the account that is kept of those. */
#include <nettle/memops.h>

#include "base/random.h"
#include "front/http/internal.h"

static void *on_start(void *owner, struct run *run, const struct run_request *request)
{
    struct caller *caller = owner;
    struct tenant *tenant = caller->tenant;
    struct recent_run *record = recent_begin(&tenant->recent, run, request);
    if (!record)
        return NULL;
    record->owner = caller;
    caller->service->work++;
    admission_set_running(&caller->service->admission, &tenant->party,
                          tenant->recent.running_count);
    return record;
}

static void on_call(void *watch, const struct call_record *call)
{
    const struct recent_run *record = watch;
    const struct caller *caller = record->owner;
    struct metrics *metrics = &caller->service->metrics;
    metrics->calls[call->outcome]++;
    if (call->ms > 0)
        histogram_add(&metrics->call_time, call->ms);
    audit_call(caller->service->audit, caller->grant, record->summary.id, call);
}

static void on_end(void *watch, const struct run_result *result)
{
    const struct caller *caller = ((struct recent_run *)watch)->owner;
    struct service *service = caller->service;
    struct tenant *tenant = caller->tenant;
    service->metrics.runs[result->status]++;
    service->metrics.limits[result->limit]++;
    histogram_add(&service->metrics.run_time, recent_end(&tenant->recent, watch, result));
    audit_run(service->audit, caller->grant, result);
    admission_set_running(&service->admission, &tenant->party, tenant->recent.running_count);
    service_end_work(service);
}

static const struct run_monitor monitor = {on_start, on_call, on_end};

/* Without tokens, our own user may run code. Other users, and approvals, need the printed token. */
static bool add_default_grants(struct service *service, struct error *error)
{
    struct grant *approver = http_settings_add_grant(&service->settings, "approver");
    if (!approver)
        return error_no_memory(error);
    if (!random_hex(service->approver_token, sizeof service->approver_token, error))
        return false;
    grant_digest(approver->digest, span_of(service->approver_token));
    approver->may_approve = true;
    return http_settings_add_grant(&service->settings, "anonymous") || error_no_memory(error);
}

static struct tenant *tenant_for(struct service *service, const struct caller *caller)
{
    for (const struct caller *other = service->callers; other < caller; other++)
        if (span_equals(span_of(other->grant->tenant), span_of(caller->grant->tenant)))
            return other->tenant;
    struct tenant *tenant = &service->tenants[service->tenant_count++];
    party_init(&tenant->party);
    recent_init(&tenant->recent);
    return tenant;
}

static void set_up(struct caller *caller, struct service *service, const struct grant *grant)
{
    *caller = (struct caller){
        .service = service,
        .grant = grant,
        .context = service->supervisor->context,
        .request = supervisor_request(service->supervisor),
    };
    caller->tenant = tenant_for(service, caller);
    caller->context.monitor = &monitor;
    caller->context.monitor_owner = caller;
    caller->request.tenant = grant->tenant;
    caller->request.policy.only = grant->tools;
    caller->request.origin = SPAN(HTTP_ORIGIN_START "}");
    list_init(&caller->posts);
}

bool callers_open(struct service *service, struct error *error)
{
    bool has_no_tokens = service->settings.grant_count == 0;
    if (has_no_tokens && !add_default_grants(service, error))
        return false;
    size_t count = service->settings.grant_count;
    service->callers = calloc(count, sizeof *service->callers);
    service->tenants = calloc(count, sizeof *service->tenants);
    if (!service->callers || !service->tenants)
        return error_no_memory(error);
    for (size_t at = 0; at < count; at++)
        set_up(&service->callers[at], service, &service->settings.grants[at]);
    service->anonymous = has_no_tokens ? &service->callers[count - 1] : NULL;
    return true;
}

void callers_close(struct service *service)
{
    for (size_t at = 0; at < service->tenant_count; at++)
        recent_destroy(&service->tenants[at].recent);
    free(service->tenants);
    free(service->callers);
}

struct caller *callers_find(const struct service *service, struct span token)
{
    uint8_t digest[SHA256_DIGEST_SIZE];
    grant_digest(digest, token);
    struct caller *found = NULL;
    for (size_t at = 0; at < service->settings.grant_count; at++)
        if (memeql_sec(digest, service->settings.grants[at].digest, sizeof digest))
            found = &service->callers[at];
    return found;
}

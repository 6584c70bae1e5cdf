#include "run/api.h"

#include <math.h>

#include "base/clock.h"
#include "base/timer.h"
#include "catalog/observed.h"

static enum view_access judge(const struct view *view, struct view_function function)
{
    const struct run_request *request = view->owner;
    enum policy_rule rule = policy_judge(&request->policy, function.space->source, function.tool);
    if (rule == POLICY_DENY)
        return VIEW_HIDDEN;
    return rule == POLICY_ASK ? VIEW_GATED : VIEW_FREE;
}

static void append_observed(const struct view *view, struct view_function function,
                            struct buf *schema)
{
    const struct run_request *request = view->owner;
    const struct provider *provider = function.space->source;
    observed_append_schema(provider->observed, request->tenant, function.tool, schema);
}

static struct view_namespace namespace_of(const struct provider *provider)
{
    struct view_namespace space = {
        .name = provider->name,
        .ident = provider->ident,
        .about = provider->about,
        .catalog = provider_known_catalog(provider),
        .is_module = provider->exposure == EXPOSE_AS_MODULE,
        .source = provider,
    };
    /* While a provider restarts without a catalog, its last failure says more than "starting". */
    bool has_failed = provider->state == PROVIDER_DOWN || (!space.catalog && provider->problem[0]);
    space.is_starting = !has_failed && !space.catalog;
    if (has_failed || space.is_starting)
        space.problem = has_failed ? provider->problem : "it is still starting";
    /* A module outside `ws:` serves the guest's built-ins, and no program calls its functions. */
    if (space.is_module && !span_starts_with(span_of(provider->name), SPAN("ws:")))
        space.catalog = NULL;
    return space;
}

bool api_view(const struct run_request *request, struct view *view, struct error *error)
{
    *view = (struct view){.judge = judge, .observed = append_observed, .owner = request};
    view->namespaces = calloc(request->provider_count + 1, sizeof *view->namespaces);
    if (!view->namespaces)
        return error_no_memory(error);
    for (size_t at = 0; at < request->provider_count; at++)
        if (!policy_hides(&request->policy, request->providers[at]))
            view->namespaces[view->count++] = namespace_of(request->providers[at]);
    return true;
}

void api_view_free(struct view *view)
{
    free(view->namespaces);
    *view = (struct view){0};
}

struct awaited {
    struct provider_watcher watcher; /* in no list once its provider has a catalog or has failed */
    const struct provider *provider;
    struct api_wait *wait;
};

struct api_wait {
    const struct run_request *request;
    struct api_timeouts timeouts;
    struct timer *timer;
    void (*on_ready)(void *owner);
    void *owner;
    double started_ms;
    size_t count;
    struct awaited awaited[];
};

/* When the first of the request's namespaces got its catalog; infinity if none has one. */
static double first_catalog_ms(const struct run_request *request)
{
    double first = INFINITY;
    for (size_t at = 0; at < request->provider_count; at++) {
        const struct provider *provider = request->providers[at];
        if (provider->exposure == EXPOSE_IN_SDK && provider_known_catalog(provider) &&
            !policy_hides(&request->policy, provider))
            first = fmin(first, provider->since_ms);
    }
    return first;
}

static double time_left_ms(const struct api_wait *wait)
{
    double first = first_catalog_ms(wait->request), now = clock_steady_ms(), end = now;
    for (const struct awaited *each = wait->awaited; each < wait->awaited + wait->count; each++) {
        double start = wait->timeouts.counts_from_now ? wait->started_ms : each->provider->since_ms;
        if (!list_empty(&each->watcher.link))
            end = fmax(end, fmin(start + wait->timeouts.most_ms,
                                 fmax(start, first) + wait->timeouts.straggler_ms));
    }
    return end - now;
}

static void on_change(struct provider_watcher *watcher)
{
    struct api_wait *wait = CONTAINER_OF(watcher, struct awaited, watcher)->wait;
    list_remove(&watcher->link);
    timer_start(wait->timer, time_left_ms(wait));
}

static void on_timer(void *owner)
{
    struct api_wait *wait = owner;
    void (*on_ready)(void *) = wait->on_ready;
    void *waiter = wait->owner;
    api_wait_cancel(wait);
    on_ready(waiter);
}

static bool is_awaited(const struct api_wait *wait, struct provider *provider)
{
    return !policy_hides(&wait->request->policy, provider) && provider_must_wait(provider) &&
           (wait->timeouts.needs_fresh || provider->catalog || !provider->remembered);
}

struct api_wait *api_wait_start(uv_loop_t *loop, const struct run_request *request,
                                struct api_timeouts timeouts, void (*on_ready)(void *owner),
                                void *owner)
{
    struct api_wait *wait = malloc(sizeof *wait + request->provider_count * sizeof *wait->awaited);
    if (!wait)
        return NULL;
    *wait = (struct api_wait){request,  timeouts, timer_new(loop, on_timer, wait),
                              on_ready, owner,    clock_steady_ms()};
    for (size_t at = 0; wait->timer && at < request->provider_count; at++) {
        struct provider *provider = request->providers[at];
        if (!is_awaited(wait, provider))
            continue;
        struct awaited *awaited = &wait->awaited[wait->count++];
        *awaited = (struct awaited){{.on_change = on_change}, provider, wait};
        provider_watch(provider, &awaited->watcher);
    }
    double left_ms = time_left_ms(wait);
    if (left_ms <= 0) {
        api_wait_cancel(wait);
        return NULL;
    }
    timer_start(wait->timer, left_ms);
    return wait;
}

void api_wait_cancel(struct api_wait *wait)
{
    if (!wait)
        return;
    for (size_t at = 0; at < wait->count; at++)
        list_remove(&wait->awaited[at].watcher.link);
    timer_free(wait->timer);
    free(wait);
}

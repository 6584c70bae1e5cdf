#include "run/provider.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/emit.h"
#include "base/utf8.h"

void provider_init(struct provider *provider)
{
    provider->state = PROVIDER_STARTING;
    provider->catalog = provider->remembered = NULL;
    provider->refreshing = false;
    provider->problem[0] = '\0';
    provider->since_ms = clock_steady_ms();
    list_init(&provider->watchers);
}

void provider_destroy(struct provider *provider)
{
    while (list_shift(&provider->watchers))
        continue;
    catalog_release(take_pointer(&provider->catalog));
    provider_remember(provider, NULL);
}

void provider_remember(struct provider *provider, struct catalog *catalog)
{
    if (!provider->catalog)
        provider->since_ms = clock_steady_ms();
    catalog_release(provider->remembered);
    provider->remembered = catalog;
}

/* The watchers are first moved to another list, so that a callback may add or remove any. */
static void tell_watchers(struct provider *provider)
{
    struct list untold, *link;
    provider->refreshing = false;
    list_init(&untold);
    while ((link = list_shift(&provider->watchers)))
        list_append(&untold, link);
    while ((link = list_shift(&untold))) {
        list_append(&provider->watchers, link);
        struct provider_watcher *watcher = CONTAINER_OF(link, struct provider_watcher, link);
        watcher->on_change(watcher);
    }
}

void provider_publish(struct provider *provider, struct catalog *catalog)
{
    if (catalog) {
        catalog_release(provider->catalog);
        provider_remember(provider, NULL); /* first, so that it notes the time of a first catalog */
        provider->catalog = catalog;
    }
    provider->state = PROVIDER_UP;
    provider->problem[0] = '\0';
    tell_watchers(provider);
}

void provider_fail(struct provider *provider, const char *problem)
{
    provider->state = PROVIDER_DOWN;
    snprintf(provider->problem, sizeof provider->problem, "%s", problem);
    tell_watchers(provider);
}

void provider_start_late(struct provider *provider)
{
    if (!provider->catalog)
        provider->since_ms = clock_steady_ms();
}

void provider_restarting(struct provider *provider)
{
    provider->state = PROVIDER_STARTING;
}

void provider_refreshing(struct provider *provider)
{
    if (!provider->refreshing)
        provider->since_ms = clock_steady_ms();
    provider->refreshing = true;
}

void provider_watch(struct provider *provider, struct provider_watcher *watcher)
{
    list_append(&provider->watchers, &watcher->link);
}

bool provider_must_wait(struct provider *provider)
{
    if (provider->ops->wanted)
        provider->ops->wanted(provider);
    return provider->refreshing || (!provider->catalog && provider->state == PROVIDER_STARTING);
}

bool provider_identify(struct provider *provider, struct span exact, struct span shown)
{
    AUTO_BUF struct buf visible = {0};
    utf8_append_visible(&visible, shown);
    struct span start = utf8_prefix(buf_span(&visible), sizeof provider->target - sizeof "…");
    snprintf(provider->target, sizeof provider->target, "%.*s%s", SPAN_ARGS(start),
             start.size < visible.size ? "…" : "");
    return digest_of(exact, (struct value){0}, provider->identity) && !visible.failed;
}

void call_error_emit(struct buf *json, const struct call_error *error)
{
    buf_append_char(json, '{');
    emit_text_field(json, "name", error->name ? error->name : "Error");
    emit_string_field(json, "message", error->message);
    emit_text_field(json, "code", error->code);
    emit_text_field(json, "path", error->path);
    if (error->status)
        emit_integer_field(json, "status", error->status);
    emit_json_field(json, "data", error->data);
    emit_string_field(json, "reason", error->reason.size ? error->reason : SPAN_NONE);
    buf_append_char(json, '}');
}

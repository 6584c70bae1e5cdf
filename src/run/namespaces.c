/*
 * A capability is a row of the run's own table of functions. The guest learns a row's index only
 * from a namespace's list, and a denied function gets no row at all.
 */
#include "run/state.h"

#include "base/emit.h"

/* This many functions may go with the start frame, which saves a small run a round trip. */
#define LISTED_AT_START 16

bool namespaces_open(struct run *run, struct error *error)
{
    struct run_request *request = &run->request;
    size_t count = request->provider_count;
    run->namespaces = calloc(count + 1, sizeof *run->namespaces);
    run->providers = calloc(count + 1, sizeof(struct provider *));
    if (!run->namespaces || !run->providers)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        struct provider *provider = request->providers[i];
        if (policy_hides(&request->policy, provider))
            continue;
        struct namespace *namespace = &run->namespaces[run->namespace_count];
        *namespace = (struct namespace){.run = run, .provider = provider};
        list_init(&namespace->watcher.link);
        run->providers[run->namespace_count++] = provider;
    }
    request->providers = run->providers;
    request->provider_count = run->namespace_count;
    return true;
}

void namespaces_reset(struct run *run)
{
    for (size_t i = 0; i < run->namespace_count; i++) {
        struct namespace *namespace = &run->namespaces[i];
        list_remove(&namespace->watcher.link);
        if (namespace->catalog)
            catalog_release(namespace->catalog);
        namespace->catalog = NULL;
    }
    buf_free(&run->functions);
}

void namespaces_close(struct run *run)
{
    namespaces_reset(run);
    for (size_t i = 0; i < run->namespace_count; i++) {
        struct namespace *namespace = &run->namespaces[i];
        if (namespace->state && namespace->provider->ops->free_run_state)
        namespace->provider->ops->free_run_state(namespace->provider, namespace->state);
        free(namespace->state);
    }
    free(run->namespaces);
    free(run->providers);
}

static size_t function_count(const struct run *run)
{
    return run->functions.size / sizeof(struct function);
}

const struct function *namespaces_function(const struct run *run, uint32_t index)
{
    const struct function *functions = (const void *)run->functions.data;
    return index < function_count(run) ? &functions[index] : NULL;
}

/* Adds the namespace's functions to the table, and writes their `ListedTool`s. */
static void grant(struct namespace *namespace, struct buf *out)
{
    struct run *run = namespace->run;
    namespace->catalog = catalog_retain(namespace->provider->catalog);
    buf_append_char(out, '[');
    for (size_t i = 0; i < catalog_count(namespace->catalog); i++) {
        const struct tool *tool = catalog_tool(namespace->catalog, i);
        enum policy_rule rule = policy_judge(&run->request.policy, namespace->provider, tool);
        if (rule == POLICY_DENY)
            continue;
        emit_item(out);
        buf_append_char(out, '[');
        emit_integer(out, (int64_t)function_count(run));
        emit_item(out);
        emit_integer(out, tool->flags);
        emit_item(out);
        emit_string(out, span_of(tool->ident));
        if (strcmp(tool->name, tool->ident) != 0) {
            emit_item(out);
            emit_string(out, span_of(tool->name));
        }
        buf_append_char(out, ']');
        struct function function = {namespace, tool, rule == POLICY_ASK};
        buf_append_bytes(&run->functions, &function, sizeof function);
    }
    buf_append_char(out, ']');
}

static bool goes_with_start(const struct run *run, const struct provider *provider)
{
    return provider->exposure == EXPOSE_IN_SDK && provider->state == PROVIDER_UP &&
           provider->catalog && !provider->refreshing &&
           function_count(run) + catalog_count(provider->catalog) <= LISTED_AT_START;
}

void namespaces_emit(struct run *run, struct buf *out)
{
    buf_append_char(out, '[');
    for (size_t i = 0; i < run->namespace_count; i++) {
        const struct provider *provider = run->namespaces[i].provider;
        emit_item(out);
        buf_append_char(out, '{');
        emit_text_field(out, "ident", provider->ident);
        if (strcmp(provider->name, provider->ident) != 0)
            emit_text_field(out, "name", provider->name);
        if (provider->exposure == EXPOSE_AS_MODULE)
            emit_boolean_field(out, "module", true);
        if (goes_with_start(run, provider)) {
            emit_key(out, "tools");
            grant(&run->namespaces[i], out);
        }
        buf_append_char(out, '}');
    }
    buf_append_char(out, ']');
}

static void answer_list(struct provider_watcher *watcher)
{
    struct namespace *namespace = CONTAINER_OF(watcher, struct namespace, watcher);
    const struct provider *provider = namespace->provider;
    struct run *run = namespace->run;
    AUTO_BUF struct buf text = {0};
    list_remove(&watcher->link);
    if (!provider->catalog) {
        buf_printf(&text, "%s is unavailable: %s", provider->name, provider->problem);
        frames_send_error(run, FRAME_REPLY, 0,
                          &(struct call_error){"ServerUnavailable", buf_span(&text)});
        return;
    }
    grant(namespace, &text);
    if (text.failed || run->functions.failed)
        run_exceed(run, LIMIT_MEMORY);
    else
        frames_send(run, &(struct frame){FRAME_REPLY, .value.json = buf_span(&text)});
}

void namespaces_list(struct run *run, uint32_t index)
{
    if (index >= run->namespace_count || run->namespaces[index].catalog) {
        run_crash(run, "the worker asked for a list out of turn");
        return;
    }
    struct namespace *namespace = &run->namespaces[index];
    namespace->watcher.on_change = answer_list;
    if (provider_must_wait(namespace->provider))
        provider_watch(namespace->provider, &namespace->watcher);
    else
        answer_list(&namespace->watcher);
}

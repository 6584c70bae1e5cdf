/*
 * A capability is a row of the run's own table of functions. The guest learns a row's index only
 * from a namespace's list, and a denied function gets no row at all.
 */
#include "run/state.h"

#include "base/emit.h"

/* This many functions may go with the start frame, which saves a small run a round trip. */
#define LISTED_AT_START 16

bool namespaces_open(struct run *run, const struct policy *policy, struct error *error)
{
    struct run_request *request = &run->request;
    size_t count = request->provider_count;
    run->namespaces = calloc(count + 1, sizeof *run->namespaces);
    run->providers = calloc(count + 1, sizeof(struct provider *));
    if (!run->namespaces || !run->providers)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        struct provider *provider = request->providers[i];
        if (policy && policy_hides(policy, provider))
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

void namespaces_close(struct run *run)
{
    for (size_t i = 0; i < run->namespace_count; i++) {
        struct namespace *namespace = &run->namespaces[i];
        list_remove(&namespace->watcher.link);
        if (namespace->catalog)
            catalog_release(namespace->catalog);
        if (namespace->state && namespace->provider->ops->free_run_state)
        namespace->provider->ops->free_run_state(namespace->provider, namespace->state);
        free(namespace->state);
    }
    buf_free(&run->functions);
    free(run->namespaces);
    free(run->providers);
    run->namespace_count = 0;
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

void namespaces_begin_grant(struct namespace *namespace)
{
    struct catalog *catalog = namespace->provider->catalog;
    namespace->catalog = catalog ? catalog_retain(catalog) : NULL;
    namespace->first_function = function_count(namespace->run);
    namespace->is_granted = true;
}

void namespaces_add(const struct function *function)
{
    struct buf *functions = &function->namespace->run->functions;
    buf_append_bytes(functions, function, sizeof *function);
    function->namespace->function_count += !functions->failed;
}

static void grant(struct namespace *namespace)
{
    const struct policy *policy = &namespace->run->request.policy;
    namespaces_begin_grant(namespace);
    for (size_t i = 0; i < catalog_count(namespace->catalog); i++) {
        const struct tool *tool = catalog_tool(namespace->catalog, i);
        enum policy_rule rule = policy_judge(policy, namespace->provider, tool);
        if (rule != POLICY_DENY)
            namespaces_add(&(struct function){namespace, tool, rule == POLICY_ASK});
    }
}

/* Writes the `ListedTool`s of a granted namespace. */
static void emit_list(struct namespace *namespace, struct buf *out)
{
    namespace->is_listed = true;
    buf_append_char(out, '[');
    for (size_t i = 0; i < namespace->function_count; i++) {
        const struct tool *tool = namespace_function(namespace, i)->tool;
        emit_item(out);
        buf_append_char(out, '[');
        emit_integer(out, (int64_t)(namespace->first_function + i));
        emit_item(out);
        emit_integer(out, tool->flags);
        emit_item(out);
        emit_string(out, span_of(tool->ident));
        if (strcmp(tool->name, tool->ident) != 0) {
            emit_item(out);
            emit_string(out, span_of(tool->name));
        }
        buf_append_char(out, ']');
    }
    buf_append_char(out, ']');
}

/* Not if there is a journal to replay, in which the guest may have found the provider down. */
static bool goes_with_start(const struct run *run, const struct provider *provider)
{
    return !run->journal.entries.size && provider->exposure == EXPOSE_IN_SDK &&
           provider->state == PROVIDER_UP && provider->catalog && !provider->refreshing &&
           function_count(run) + catalog_count(provider->catalog) <= LISTED_AT_START;
}

void namespaces_emit(struct run *run, struct buf *out)
{
    buf_append_char(out, '[');
    for (size_t i = 0; i < run->namespace_count; i++) {
        struct namespace *namespace = &run->namespaces[i];
        const struct provider *provider = namespace->provider;
        emit_item(out);
        buf_append_char(out, '{');
        emit_text_field(out, "ident", provider->ident);
        if (strcmp(provider->name, provider->ident) != 0)
            emit_text_field(out, "name", provider->name);
        if (provider->exposure == EXPOSE_AS_MODULE)
            emit_boolean_field(out, "module", true);
        if (!namespace->is_granted && goes_with_start(run, provider)) {
            namespace->goes_with_start = true;
            grant(namespace);
        }
        namespace->is_listed = false;
        if (namespace->goes_with_start) {
            emit_key(out, "tools");
            emit_list(namespace, out);
        }
        buf_append_char(out, '}');
    }
    buf_append_char(out, ']');
}

static void send_list(struct namespace *namespace)
{
    struct run *run = namespace->run;
    AUTO_BUF struct buf json = {0};
    emit_list(namespace, &json);
    if (json.failed || run->functions.failed)
        run_exceed(run, LIMIT_MEMORY);
    else
        frames_send(run, &(struct frame){FRAME_REPLY, .value.json = buf_span(&json)});
}

static void refuse_list(struct namespace *namespace)
{
    const struct provider *provider = namespace->provider;
    struct run *run = namespace->run;
    AUTO_BUF struct buf text = {0}, json = {0};
    buf_printf(&text, "%s is unavailable: %s", provider->name, provider->problem);
    if (!frames_encode_error(run, &(struct call_error){"ServerUnavailable", buf_span(&text)},
                             &json))
        return;
    struct value value = {buf_span(&json)};
    uint32_t index = (uint32_t)(namespace - run->namespaces);
    record_event(run, (struct entry){ENTRY_LIST, ENTRY_IS_ERROR, .number = index, .value = value});
    frames_send(run, &(struct frame){FRAME_REPLY, FRAME_IS_ERROR, .value = value});
}

static void answer_list(struct provider_watcher *watcher)
{
    struct namespace *namespace = CONTAINER_OF(watcher, struct namespace, watcher);
    list_remove(&watcher->link);
    if (!run_has_worker(namespace->run))
        return;
    if (!namespace->provider->catalog) {
        refuse_list(namespace);
        return;
    }
    grant(namespace);
    send_list(namespace);
}

void namespaces_list(struct run *run, uint32_t index)
{
    if (index >= run->namespace_count || run->namespaces[index].is_listed) {
        run_crash(run, "the worker asked for a list out of turn");
        return;
    }
    struct namespace *namespace = &run->namespaces[index];
    namespace->watcher.on_change = answer_list;
    if (namespace->is_granted)
        send_list(namespace);
    else if (run->replay.is_on)
        replay_diverge(run, "used another namespace");
    else if (provider_must_wait(namespace->provider))
        provider_watch(namespace->provider, &namespace->watcher);
    else
        answer_list(&namespace->watcher);
}

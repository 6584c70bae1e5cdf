/*
 * A capability is a row of the run's own table of functions. The guest learns a row's index only
 * from a namespace's list, and a denied function gets no row at all.
 */
#include "run/state.h"

#include "base/emit.h"

/* This many functions may go with the start frame, which saves a small run a round trip. */
#define LISTED_AT_START 16
/* A larger schema is not checked, since the worker would pay for it out of the run's memory. */
#define MAX_CHECKED_SCHEMA (1 * MIB)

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
        struct namespace *space = &run->namespaces[run->namespace_count];
        *space = (struct namespace){.run = run, .provider = provider};
        list_init(&space->watcher.link);
        run->providers[run->namespace_count++] = provider;
    }
    request->providers = run->providers;
    request->provider_count = run->namespace_count;
    return true;
}

void namespaces_close(struct run *run)
{
    for (size_t i = 0; i < run->namespace_count; i++) {
        struct namespace *space = &run->namespaces[i];
        list_remove(&space->watcher.link);
        if (space->catalog)
            catalog_release(space->catalog);
        if (space->state && space->provider->ops->free_run_state)
            space->provider->ops->free_run_state(space->provider, space->state);
        free(space->state);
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

void namespaces_begin_grant(struct namespace *space)
{
    struct catalog *catalog = space->provider->catalog;
    space->catalog = catalog ? catalog_retain(catalog) : NULL;
    space->first_function = function_count(space->run);
    space->is_granted = true;
}

void namespaces_add(const struct function *function)
{
    struct buf *functions = &function->namespace->run->functions;
    buf_append_bytes(functions, function, sizeof *function);
    function->namespace->function_count += !functions->failed;
}

static void grant(struct namespace *space)
{
    const struct policy *policy = &space->run->request.policy;
    namespaces_begin_grant(space);
    for (size_t i = 0; i < catalog_count(space->catalog); i++) {
        const struct tool *tool = catalog_tool(space->catalog, i);
        enum policy_rule rule = policy_judge(policy, space->provider, tool);
        if (rule != POLICY_DENY)
            namespaces_add(&(struct function){space, tool, rule == POLICY_ASK});
    }
}

static unsigned function_flags(const struct provider *provider, const struct tool *tool)
{
    bool is_checked = provider->input_check != CHECK_NOTHING && tool->input_schema;
    return (tool->flags & TOOL_POSITIONAL ? FUNCTION_POSITIONAL : 0) |
           (tool->flags & TOOL_CLONES ? FUNCTION_CLONES : 0) | (is_checked ? FUNCTION_CHECKED : 0) |
           (provider->input_check == CHECK_EVERYTHING ? FUNCTION_CHECKED_FULLY : 0) |
           (provider->gives_content ? FUNCTION_GIVES_CONTENT : 0);
}

void namespaces_send_schema(struct run *run, uint32_t index)
{
    const struct function *function = namespaces_function(run, index);
    if (!function || !function->tool->input_schema) {
        run_crash(run, "the worker asked for a schema that it was not offered");
        return;
    }
    struct span schema = span_of(function->tool->input_schema);
    if (schema.size > MAX_CHECKED_SCHEMA)
        schema = SPAN("true");
    frames_send(run, &(struct frame){FRAME_REPLY, .value.bytes = schema});
}

/* Writes the `ListedTool`s of a granted namespace. */
static void emit_list(struct namespace *space, struct buf *out)
{
    space->is_listed = true;
    buf_append_char(out, '[');
    for (size_t i = 0; i < space->function_count; i++) {
        const struct tool *tool = namespace_function(space, i)->tool;
        emit_item(out);
        buf_append_char(out, '[');
        emit_integer(out, (int64_t)(space->first_function + i));
        emit_item(out);
        emit_integer(out, function_flags(space->provider, tool));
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
        struct namespace *space = &run->namespaces[i];
        const struct provider *provider = space->provider;
        emit_item(out);
        buf_append_char(out, '{');
        emit_text_field(out, "ident", provider->ident);
        if (strcmp(provider->name, provider->ident) != 0)
            emit_text_field(out, "name", provider->name);
        emit_flag_field(out, "module", provider->exposure == EXPOSE_AS_MODULE);
        emit_flag_field(out, "replacesGlobal", provider->replaces_global);
        if (!space->is_granted && goes_with_start(run, provider)) {
            space->goes_with_start = true;
            grant(space);
        }
        space->is_listed = false;
        if (space->goes_with_start) {
            emit_key(out, "tools");
            emit_list(space, out);
        }
        buf_append_char(out, '}');
    }
    buf_append_char(out, ']');
}

static void send_list(struct namespace *space)
{
    struct run *run = space->run;
    AUTO_BUF struct buf json = {0};
    emit_list(space, &json);
    if (json.failed || run->functions.failed)
        run_exceed(run, LIMIT_MEMORY);
    else
        frames_send(run, &(struct frame){FRAME_REPLY, .value.json = buf_span(&json)});
}

static void refuse_list(struct namespace *space)
{
    const struct provider *provider = space->provider;
    struct run *run = space->run;
    AUTO_BUF struct buf text = {0}, json = {0};
    buf_printf(&text, "%s is unavailable: %s", provider->name, provider->problem);
    if (!frames_encode_error(run, &(struct call_error){"ServerUnavailable", buf_span(&text)},
                             &json))
        return;
    struct value value = {buf_span(&json)};
    uint32_t index = (uint32_t)(space - run->namespaces);
    record_event(run, (struct entry){ENTRY_LIST, ENTRY_IS_ERROR, .number = index, .value = value});
    frames_send(run, &(struct frame){FRAME_REPLY, FRAME_IS_ERROR, .value = value});
}

static void answer_list(struct provider_watcher *watcher)
{
    struct namespace *space = CONTAINER_OF(watcher, struct namespace, watcher);
    list_remove(&watcher->link);
    if (!run_has_worker(space->run))
        return;
    if (!space->provider->catalog) {
        refuse_list(space);
        return;
    }
    grant(space);
    send_list(space);
}

void namespaces_list(struct run *run, uint32_t index)
{
    if (index >= run->namespace_count || run->namespaces[index].is_listed) {
        run_crash(run, "the worker asked for a list out of turn");
        return;
    }
    struct namespace *space = &run->namespaces[index];
    space->watcher.on_change = answer_list;
    if (space->is_granted)
        send_list(space);
    else if (run->replay.is_on)
        replay_diverge(run, "used another namespace");
    else if (provider_must_wait(space->provider))
        provider_watch(space->provider, &space->watcher);
    else
        answer_list(&space->watcher);
}

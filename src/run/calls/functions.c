#include "run/calls/functions.h"

#include "base/emit.h"
#include "run/execution/execution.h"

/* This many functions may go with the start frame, which saves a small run a round trip. */
#define LISTED_AT_START 16
/* A larger schema is not checked, since the worker would pay for it out of the run's memory. */
#define MAX_CHECKED_SCHEMA (1 * MIB)

struct namespace_state {
    struct functions *functions;
    struct catalog *catalog; /* retained once it is open; NULL for a stand-in */
    size_t first_row, row_count;
    bool is_open;
    bool is_listed; /* the present worker has been sent its list */
    struct provider_watcher watcher;
    void *provider_state;
};

struct functions {
    struct run *run;
    struct buf rows; /* of struct function */
    struct provider **providers;
    struct provider *code_provider; /* that has `code_request`, or NULL */
    struct code_request code_request;
    uint32_t count;
    struct namespace_state spaces[];
};

struct functions *functions_new(struct run *run, const struct policy *policy)
{
    struct run_request *request = &run->request;
    size_t most = request->provider_count;
    AUTO_FREE struct functions *functions =
        calloc(1, sizeof *functions + most * sizeof *functions->spaces);
    if (!functions || !(functions->providers = calloc(most + 1, sizeof(struct provider *))))
        return NULL;
    functions->run = run;
    for (size_t i = 0; i < most; i++) {
        if (policy && policy_hides(policy, request->providers[i]))
            continue;
        struct namespace_state *space = &functions->spaces[functions->count];
        space->functions = functions;
        list_init(&space->watcher.link);
        functions->providers[functions->count++] = request->providers[i];
    }
    request->providers = functions->providers;
    request->provider_count = functions->count;
    return take_pointer(&functions);
}

/* A provider is touched only if it keeps state: its owner may have freed the others by now. */
void functions_free(struct functions *functions)
{
    if (!functions)
        return;
    functions_cancel_code(functions);
    for (size_t i = 0; i < functions->count; i++) {
        struct namespace_state *space = &functions->spaces[i];
        struct provider *provider = functions->providers[i];
        list_remove(&space->watcher.link);
        catalog_release(space->catalog);
        if (space->provider_state && provider->ops->free_run_state)
            provider->ops->free_run_state(provider, space->provider_state);
        free(space->provider_state);
    }
    buf_free(&functions->rows);
    free(functions->providers);
    free(functions);
}

static size_t row_count(const struct functions *functions)
{
    return functions->rows.size / sizeof(struct function);
}

const struct function *functions_get(const struct functions *functions, uint32_t index)
{
    const struct function *rows = (const void *)functions->rows.data;
    return index < row_count(functions) ? &rows[index] : NULL;
}

bool functions_of(const struct functions *functions, uint32_t namespace,
                  const struct function **rows, size_t *count)
{
    if (namespace >= functions->count || !functions->spaces[namespace].is_open)
        return false;
    *rows = functions_get(functions, (uint32_t)functions->spaces[namespace].first_row);
    *count = functions->spaces[namespace].row_count;
    return true;
}

/* A call's name is the namespace's, and then a dot and the function's unless that is empty. */
bool function_is_called_by(const struct function *function, const struct entry *call)
{
    return function->namespace == call->number &&
           span_is(span_after(call->name, strlen(function->provider->ident) + 1),
                   function->tool->ident);
}

const struct function *functions_find(const struct functions *functions, const struct entry *call)
{
    const struct function *rows;
    size_t count;
    if (functions_of(functions, call->number, &rows, &count))
        for (size_t i = 0; i < count; i++)
            if (function_is_called_by(&rows[i], call))
                return &rows[i];
    return NULL;
}

void functions_open(struct functions *functions, uint32_t namespace)
{
    struct namespace_state *space = &functions->spaces[namespace];
    struct catalog *catalog = functions->providers[namespace]->catalog;
    space->catalog = catalog ? catalog_retain(catalog) : NULL;
    space->first_row = row_count(functions);
    space->is_open = true;
}

bool functions_add(struct functions *functions, const struct function *function)
{
    buf_append_bytes(&functions->rows, function, sizeof *function);
    functions->spaces[function->namespace].row_count += !functions->rows.failed;
    return !functions->rows.failed;
}

static void open_by_policy(struct functions *functions, uint32_t namespace)
{
    struct provider *provider = functions->providers[namespace];
    functions_open(functions, namespace);
    for (size_t i = 0; i < catalog_count(provider->catalog); i++) {
        const struct tool *tool = catalog_tool(provider->catalog, i);
        enum policy_rule rule = policy_judge(&functions->run->request.policy, provider, tool);
        if (rule != POLICY_DENY)
            functions_add(functions,
                          &(struct function){provider, namespace, tool, rule == POLICY_ASK});
    }
}

static unsigned wire_flags(const struct provider *provider, const struct tool *tool)
{
    bool is_checked = provider->input_check != CHECK_NOTHING && tool->input_schema;
    return (tool->flags & TOOL_POSITIONAL ? FUNCTION_POSITIONAL : 0) |
           (tool->flags & TOOL_CLONES ? FUNCTION_CLONES : 0) | (is_checked ? FUNCTION_CHECKED : 0) |
           (provider->input_check == CHECK_EVERYTHING ? FUNCTION_CHECKED_FULLY : 0) |
           (provider->gives_content ? FUNCTION_GIVES_CONTENT : 0) |
           (tool->flags & TOOL_BUILT_IN ? FUNCTION_BUILT_IN : 0);
}

/* Writes the `ListedTool`s of an open namespace. */
static void emit_list(struct functions *functions, uint32_t namespace, struct buf *out)
{
    struct namespace_state *space = &functions->spaces[namespace];
    space->is_listed = true;
    buf_append_char(out, '[');
    for (size_t row = space->first_row; row < space->first_row + space->row_count; row++) {
        const struct tool *tool = functions_get(functions, (uint32_t)row)->tool;
        emit_item(out);
        buf_append_char(out, '[');
        emit_integer(out, (int64_t)row);
        emit_item(out);
        emit_integer(out, wire_flags(functions->providers[namespace], tool));
        emit_item(out);
        emit_string(out, span_of(tool->ident));
        if (strcmp(tool->name, tool->ident) != 0) {
            emit_item(out);
            emit_string(out, span_of(tool->name));
        }
        buf_append_char(out, ']');
    }
    buf_append_char(out, ']');
    out->failed |= functions->rows.failed;
}

static bool fits_at_start(const struct functions *functions, const struct provider *provider)
{
    return provider->exposure == EXPOSE_IN_SDK && provider->state == PROVIDER_UP &&
           provider->catalog && !provider->refreshing &&
           row_count(functions) + catalog_count(provider->catalog) <= LISTED_AT_START;
}

void functions_emit_namespaces(struct functions *functions, bool with_lists, struct buf *out)
{
    buf_append_char(out, '[');
    for (uint32_t i = 0; i < functions->count; i++) {
        const struct provider *provider = functions->providers[i];
        emit_item(out);
        buf_append_char(out, '{');
        emit_text_field(out, "ident", provider->ident);
        if (strcmp(provider->name, provider->ident) != 0)
            emit_text_field(out, "name", provider->name);
        emit_flag_field(out, "module", provider->exposure == EXPOSE_AS_MODULE);
        emit_flag_field(out, "replacesGlobal", provider->replaces_global);
        functions->spaces[i].is_listed = false;
        if (with_lists && fits_at_start(functions, provider)) {
            open_by_policy(functions, i);
            emit_key(out, "tools");
            emit_list(functions, i, out);
        }
        buf_append_char(out, '}');
    }
    buf_append_char(out, ']');
}

bool functions_may_list(const struct functions *functions, uint32_t namespace)
{
    return namespace < functions->count && !functions->spaces[namespace].is_listed;
}

static void send_answer(struct run *run, bool is_error, const struct buf *json)
{
    if (json->failed)
        run_exceed(run, LIMIT_MEMORY);
    else
        execution_reply(run->execution, is_error, (struct value){buf_span(json)});
}

bool functions_send_list(struct functions *functions, uint32_t namespace)
{
    if (!functions->spaces[namespace].is_open)
        return false;
    AUTO_BUF struct buf json = {0};
    emit_list(functions, namespace, &json);
    send_answer(functions->run, false, &json);
    return true;
}

static void refuse_list(struct functions *functions, uint32_t namespace)
{
    const struct provider *provider = functions->providers[namespace];
    AUTO_BUF struct buf text = {0}, json = {0};
    buf_printf(&text, "%s is unavailable: %s", provider->name, provider->problem);
    call_error_emit(&json, &(struct call_error){"ServerUnavailable", buf_span(&text)});
    if (!json.failed)
        journal_add_for_replay(functions->run,
                               (struct entry){ENTRY_LIST, ENTRY_IS_ERROR, .number = namespace,
                                              .value.json = buf_span(&json)});
    send_answer(functions->run, true, &json);
}

static void on_catalog(struct provider_watcher *watcher)
{
    struct namespace_state *space = CONTAINER_OF(watcher, struct namespace_state, watcher);
    struct functions *functions = space->functions;
    uint32_t namespace = (uint32_t)(space - functions->spaces);
    list_remove(&watcher->link);
    if (run_has_ended(functions->run))
        return;
    if (functions->providers[namespace]->catalog)
        open_by_policy(functions, namespace);
    if (!functions_send_list(functions, namespace))
        refuse_list(functions, namespace);
}

void functions_request_list(struct run *run, uint32_t namespace)
{
    struct functions *functions = run->functions;
    struct provider_watcher *watcher = &functions->spaces[namespace].watcher;
    watcher->on_change = on_catalog;
    if (functions_send_list(functions, namespace))
        return;
    if (provider_must_wait(functions->providers[namespace]))
        provider_watch(functions->providers[namespace], watcher);
    else
        on_catalog(watcher);
}

void functions_send_schema(struct functions *functions, uint32_t index)
{
    const struct function *function = functions_get(functions, index);
    struct span schema = span_of(function ? function->tool->input_schema : NULL);
    struct value reply = {.bytes = schema.size > MAX_CHECKED_SCHEMA ? SPAN("true") : schema};
    if (schema.data)
        execution_reply(functions->run->execution, false, reply);
    else
        run_crash(functions->run, "the worker asked for a schema that it was not offered");
}

static void on_code(struct code_request *request, struct value code, const struct error *error)
{
    struct functions *functions = CONTAINER_OF(request, struct functions, code_request);
    functions->code_provider = NULL;
    if (error)
        run_fail(functions->run, error->kind == ERROR_CONFLICT ? "ReplayMismatch" : "Error", "%s",
                 error->message);
    else
        execution_reply(functions->run->execution, false, code);
}

void functions_request_code(struct functions *functions, uint32_t index, struct span json)
{
    const struct function *function = functions_get(functions, index);
    if (function && function->is_absent) {
        run_fail(functions->run, "ReplayMismatch",
                 "The program imported a package, and the config no longer has \"packages\"");
    } else if (!function || !function->provider->ops->load_code) {
        run_crash(functions->run, "the worker asked for code that it was not offered");
    } else {
        functions->code_provider = function->provider;
        functions->code_request = (struct code_request){on_code};
        function->provider->ops->load_code(function->provider, &functions->code_request, json);
    }
}

void functions_cancel_code(struct functions *functions)
{
    struct provider *provider = take_pointer(&functions->code_provider);
    if (provider)
        provider->ops->cancel_code(provider, &functions->code_request);
}

void *functions_provider_state(struct functions *functions, uint32_t namespace)
{
    struct namespace_state *space = &functions->spaces[namespace];
    if (!space->provider_state)
        space->provider_state = calloc(1, functions->providers[namespace]->ops->run_state_size);
    return space->provider_state;
}

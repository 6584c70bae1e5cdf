/*
 * Namespaces and their lists across a resume. The guest must see those that it saw before, whatever
 * the providers offer by now, so they are stored by name. What has gone since gets a stand-in.
 */
#include "base/emit.h"
#include "base/scan.h"
#include "run/journal/settings.h"
#include "run/state.h"

/* The flags that change how the guest passes its arguments. */
#define SHAPE_FLAGS (TOOL_POSITIONAL | TOOL_CLONES)

struct absent_provider {
    struct list link;
    struct provider provider;
    char *name, *ident;
};

struct absent_tool {
    struct list link;
    struct tool tool;
};

static void emit_list(const struct namespace *space, struct buf *out)
{
    buf_append_char(out, '[');
    for (size_t i = 0; i < space->function_count; i++) {
        const struct tool *tool = namespace_function(space, i)->tool;
        emit_item(out);
        buf_append_char(out, '{');
        emit_text_field(out, "name", tool->name);
        emit_text_field(out, "ident", tool->ident);
        emit_flag_field(out, "positional", tool->flags & TOOL_POSITIONAL);
        emit_flag_field(out, "clones", tool->flags & TOOL_CLONES);
        buf_append_char(out, '}');
    }
    buf_append_char(out, ']');
}

/* A list never changes once it is given, so its place in the journal does not matter. */
void lists_record(struct run *run, struct buf *entries)
{
    for (uint32_t i = 0; i < run->namespace_count; i++) {
        struct namespace *space = &run->namespaces[i];
        if (!space->is_granted || space->is_recorded)
            continue;
        AUTO_BUF struct buf json = {0};
        emit_list(space, &json);
        entry_append(entries,
                     &(struct entry){ENTRY_LIST, .number = i, .value.json = buf_span(&json)});
        entries->failed |= json.failed;
        space->is_recorded = true;
    }
}

static const struct provider_ops absent_ops = {0};

static enum exposure exposure_of(struct span stored)
{
    return scan_is_true(scan_member(stored, "module")) ? EXPOSE_AS_MODULE : EXPOSE_IN_SDK;
}

static void free_absent_provider(struct absent_provider *absent)
{
    provider_destroy(&absent->provider);
    free(absent->name);
    free(absent->ident);
    free(absent);
}

static struct provider *new_absent_provider(struct run *run, struct span stored,
                                            const char *problem)
{
    struct absent_provider *absent = calloc(1, sizeof *absent);
    if (!absent)
        return NULL;
    struct provider *provider = &absent->provider;
    provider->ops = &absent_ops;
    provider->exposure = exposure_of(stored);
    provider->name = absent->name = scan_text(scan_member(stored, "name"));
    provider->ident = absent->ident = scan_text(scan_member(stored, "ident"));
    provider_init(provider);
    provider_fail(provider, problem);
    list_append(&run->absent_providers, &absent->link);
    return provider->name && provider->ident ? provider : NULL;
}

static struct provider *find_provider(struct run *run, struct span stored, bool *is_another)
{
    struct error error;
    for (size_t i = 0; i < run->namespace_count; i++) {
        struct provider *provider = run->providers[i];
        if (provider->exposure != exposure_of(stored) ||
            !scan_is(scan_member(stored, "name"), provider->name) ||
            !scan_is(scan_member(stored, "ident"), provider->ident))
            continue;
        *is_another = !settings_check_identity(stored, provider, &error);
        return *is_another ? new_absent_provider(run, stored, error.message) : provider;
    }
    return new_absent_provider(run, stored, "the run was resumed without it");
}

static bool has_called(const struct history *history, size_t namespace)
{
    for (size_t i = 0; i < history->call_count; i++)
        if (history->calls[i].made.number == namespace)
            return true;
    return false;
}

bool lists_restore_namespaces(struct run *run, struct span stored, const struct history *history,
                              struct error *error)
{
    AUTO_BUF struct buf providers = {0};
    struct span item;
    size_t wanted = 0;
    for (struct scan_cursor cursor = scan_enter(stored); scan_next_item(&cursor, &item);)
        wanted++;
    struct provider **found = (void *)buf_reserve(&providers, (wanted + 1) * sizeof(void *));
    size_t count = 0;
    for (struct scan_cursor cursor = scan_enter(stored); found && scan_next_item(&cursor, &item);) {
        bool is_another = false;
        if (!(found[count] = find_provider(run, item, &is_another)))
            break;
        if (is_another && has_called(history, count))
            return error_as(error, ERROR_CONFLICT, "the run cannot go on with this config: %s",
                            found[count]->problem);
        count++;
    }
    namespaces_close(run);
    run->request.providers = found;
    run->request.provider_count = count;
    return namespaces_open(run, NULL, error) && (count == wanted || error_no_memory(error));
}

static const struct tool *new_absent_tool(struct run *run, struct span stored, unsigned shape)
{
    struct absent_tool *absent = calloc(1, sizeof *absent);
    if (!absent)
        return NULL;
    list_append(&run->absent_tools, &absent->link);
    absent->tool.name = scan_text(scan_member(stored, "name"));
    absent->tool.ident = scan_text(scan_member(stored, "ident"));
    absent->tool.flags = shape;
    return absent->tool.name && absent->tool.ident ? &absent->tool : NULL;
}

static bool restore_function(struct namespace *space, struct span stored)
{
    struct run *run = space->run;
    unsigned shape = (scan_is_true(scan_member(stored, "positional")) ? TOOL_POSITIONAL : 0) |
                     (scan_is_true(scan_member(stored, "clones")) ? TOOL_CLONES : 0);
    AUTO_BUF struct buf name = {0};
    scan_string(scan_member(stored, "name"), &name);
    const struct tool *tool = space->catalog ? catalog_find(space->catalog, buf_span(&name)) : NULL;
    bool is_same = tool && span_is(buf_span(&name), tool->name) &&
                   scan_is(scan_member(stored, "ident"), tool->ident) &&
                   (tool->flags & SHAPE_FLAGS) == shape;
    enum policy_rule rule =
        is_same ? policy_judge(&run->request.policy, space->provider, tool) : POLICY_DENY;
    if (rule == POLICY_DENY && !(tool = new_absent_tool(run, stored, shape)))
        return false;
    namespaces_add(&(struct function){space, tool, rule == POLICY_ASK, rule == POLICY_DENY});
    return true;
}

struct namespace *lists_namespace_of(const struct run *run, const struct entry *entry)
{
    bool is_list = entry->kind == ENTRY_LIST && !(entry->flags & ENTRY_IS_ERROR);
    return is_list && entry->number < run->namespace_count ? &run->namespaces[entry->number] : NULL;
}

bool lists_restore(struct run *run, struct span journal, struct error *error)
{
    for (struct entry entry; entry_take(&journal, &entry);) {
        struct namespace *space = lists_namespace_of(run, &entry);
        if (!space || space->is_granted)
            continue;
        namespaces_begin_grant(space);
        space->is_recorded = true;
        struct span item;
        for (struct scan_cursor at = scan_enter(entry.value.json); scan_next_item(&at, &item);)
            if (!restore_function(space, item))
                return error_no_memory(error);
    }
    return !run->functions.failed || error_no_memory(error);
}

bool lists_is_function_of(const struct function *function, const struct entry *call)
{
    const struct namespace *space = function->namespace;
    if (space - space->run->namespaces != call->number)
        return false;
    /* The name is the namespace's, and then a dot and the function's unless that is empty. */
    return span_is(span_after(call->name, strlen(space->provider->ident) + 1),
                   function->tool->ident);
}

const struct function *lists_find_function(const struct run *run, const struct entry *call)
{
    if (call->number >= run->namespace_count)
        return NULL;
    const struct namespace *space = &run->namespaces[call->number];
    for (size_t i = 0; i < space->function_count; i++)
        if (lists_is_function_of(namespace_function(space, i), call))
            return namespace_function(space, i);
    return NULL;
}

void lists_free(struct run *run)
{
    for (struct list *link; (link = list_shift(&run->absent_providers));)
        free_absent_provider(CONTAINER_OF(link, struct absent_provider, link));
    for (struct list *link; (link = list_shift(&run->absent_tools));) {
        struct absent_tool *absent = CONTAINER_OF(link, struct absent_tool, link);
        free(absent->tool.name);
        free(absent->tool.ident);
        free(absent);
    }
}

#include "run/durability/lists.h"

#include "base/emit.h"
#include "base/members.h"
#include "run/journal/settings.h"

/* The flags that change how the guest passes its arguments. */
#define SHAPE_FLAGS (TOOL_POSITIONAL | TOOL_CLONES)

bool lists_append(struct buf *entries, const struct functions *functions, uint32_t namespace)
{
    const struct function *rows;
    size_t count;
    if (!functions_of(functions, namespace, &rows, &count))
        return false;
    AUTO_BUF struct buf json = {0};
    buf_append_char(&json, '[');
    for (size_t i = 0; i < count; i++) {
        const struct tool *tool = rows[i].tool;
        emit_item(&json);
        buf_append_char(&json, '{');
        emit_text_field(&json, "name", tool->name);
        emit_text_field(&json, "ident", tool->ident);
        emit_flag_field(&json, "positional", tool->flags & TOOL_POSITIONAL);
        emit_flag_field(&json, "clones", tool->flags & TOOL_CLONES);
        emit_flag_field(&json, "gated", rows[i].is_gated);
        buf_append_char(&json, '}');
    }
    buf_append_char(&json, ']');
    entry_append(entries,
                 &(struct entry){ENTRY_LIST, .number = namespace, .value.json = buf_span(&json)});
    entries->failed |= json.failed;
    return true;
}

/* A stored namespace or function, which takes the place of the real one if that has gone. */
struct stand_in {
    struct stand_in *next;
    struct tool tool;          /* owns the names, which for a namespace are its only use */
    struct provider *provider; /* NULL for a function */
    bool is_module, gives_content, was_gated;
};

void stand_ins_free(struct stand_in **stand_ins)
{
    for (struct stand_in *each; (each = *stand_ins); free(each)) {
        *stand_ins = each->next;
        if (each->provider)
            provider_destroy(each->provider);
        free(each->provider);
        free(each->tool.name);
        free(each->tool.ident);
    }
}

/* Adds one to the list, from its stored JSON. NULL if memory ran out. */
static struct stand_in *read_stand_in(struct stand_in **stand_ins, struct span stored)
{
    struct stand_in *stand_in = calloc(1, sizeof *stand_in);
    if (!stand_in)
        return NULL;
    stand_in->next = *stand_ins;
    *stand_ins = stand_in;
    struct tool *tool = &stand_in->tool;
    bool is_positional = false, clones = false;
    MEMBERS_PICK(stored, MEMBER("name", &tool->name), MEMBER("ident", &tool->ident),
                 MEMBER("module", &stand_in->is_module), MEMBER("positional", &is_positional),
                 MEMBER("clones", &clones), MEMBER("content", &stand_in->gives_content),
                 MEMBER("gated", &stand_in->was_gated));
    tool->flags = (is_positional ? TOOL_POSITIONAL : 0) | (clones ? TOOL_CLONES : 0);
    return tool->name && tool->ident ? stand_in : NULL;
}

static struct provider *make_absent_provider(struct stand_in *stand_in, const char *problem)
{
    static const struct provider_ops no_ops = {0};
    struct provider *provider = stand_in->provider = malloc(sizeof *provider);
    if (!provider)
        return NULL;
    *provider = (struct provider){&no_ops, stand_in->is_module ? EXPOSE_AS_MODULE : EXPOSE_IN_SDK,
                                  stand_in->tool.name, stand_in->tool.ident,
                                  .gives_content = stand_in->gives_content};
    provider_init(provider);
    provider_fail(provider, problem);
    return provider;
}

static struct provider *find_provider(const struct run_request *request,
                                      const struct stand_in *stored)
{
    for (size_t i = 0; i < request->provider_count; i++) {
        struct provider *provider = request->providers[i];
        if ((provider->exposure == EXPOSE_AS_MODULE) == stored->is_module &&
            strcmp(provider->name, stored->tool.name) == 0 &&
            strcmp(provider->ident, stored->tool.ident) == 0)
            return provider;
    }
    return NULL;
}

static bool has_called(const struct history *history, size_t namespace)
{
    for (size_t i = 0; i < history->call_count; i++)
        if (history->calls[i].made.number == namespace)
            return true;
    return false;
}

bool lists_restore_namespaces(struct run *run, struct span stored, const struct history *history,
                              struct stand_in **stand_ins, struct error *error)
{
    AUTO_BUF struct buf providers = {0};
    size_t count = 0;
    struct span item;
    for (struct scan_cursor cursor = scan_enter(stored); scan_next_item(&cursor, &item); count++) {
        struct stand_in *stand_in = read_stand_in(stand_ins, item);
        if (!stand_in)
            return error_no_memory(error);
        struct provider *provider = find_provider(&run->request, stand_in);
        bool is_another = provider && !settings_check_identity(item, provider, error);
        if (is_another && has_called(history, count))
            return error_wrap(error, "the run cannot go on with this config");
        if (!provider || is_another)
            provider = make_absent_provider(
                stand_in, is_another ? error->message : "the run was resumed without it");
        buf_append_bytes(&providers, &provider, sizeof(struct provider *));
        if (!provider || providers.failed)
            return error_no_memory(error);
    }
    struct run_request before = run->request;
    run->request.providers = (void *)providers.data;
    run->request.provider_count = count;
    struct functions *functions = functions_new(run, NULL);
    if (!functions) {
        run->request = before;
        return error_no_memory(error);
    }
    functions_free(run->functions);
    run->functions = functions;
    return true;
}

static bool restore_function(struct run *run, uint32_t namespace, const struct stand_in *stand_in)
{
    const struct tool *stored = &stand_in->tool;
    struct provider *provider = run->request.providers[namespace];
    const struct tool *tool =
        provider->catalog ? catalog_find(provider->catalog, span_of(stored->name)) : NULL;
    bool is_same = tool && strcmp(tool->name, stored->name) == 0 &&
                   strcmp(tool->ident, stored->ident) == 0 &&
                   (tool->flags & SHAPE_FLAGS) == stored->flags;
    enum policy_rule rule =
        is_same ? policy_judge(&run->request.policy, provider, tool) : POLICY_DENY;
    bool is_absent = rule == POLICY_DENY;
    return functions_add(run->functions,
                         &(struct function){provider, namespace, is_absent ? stored : tool,
                                            rule == POLICY_ASK || stand_in->was_gated, is_absent});
}

bool lists_is_list(const struct run *run, const struct entry *entry)
{
    return entry->kind == ENTRY_LIST && !(entry->flags & ENTRY_IS_ERROR) &&
           entry->number < run->request.provider_count;
}

bool lists_restore(struct run *run, struct span journal, struct stand_in **stand_ins)
{
    const struct function *rows;
    size_t count;
    for (struct entry entry; entry_take(&journal, &entry);) {
        if (!lists_is_list(run, &entry) ||
            functions_of(run->functions, entry.number, &rows, &count))
            continue;
        functions_open(run->functions, entry.number);
        struct span item;
        for (struct scan_cursor at = scan_enter(entry.value.json); scan_next_item(&at, &item);) {
            const struct stand_in *stored = read_stand_in(stand_ins, item);
            if (!stored || !restore_function(run, entry.number, stored))
                return false;
        }
    }
    return true;
}

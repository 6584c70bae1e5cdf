#include "providers/host.h"

#include <search.h>
#include <stdatomic.h>

#include "base/emit.h"
#include "base/members.h"

#define MAX_NAMESPACES 4096

struct host_namespace {
    struct provider provider;
    struct host_set *set;
    char *name, *ident, *about;
    struct span key;       /* `ident`, as the set's tree holds it */
    struct catalog *draft; /* until the set is sealed */
    struct buf functions;  /* of struct host_function, by the tool's position */
};

struct host_set {
    atomic_size_t references;
    const struct host_ops *ops;
    void *owner;
    struct host_namespace **spaces;
    size_t count;
    void *by_ident; /* a tsearch tree of the same namespaces */
    bool sealed;
};

static struct host_function *functions_of(const struct host_namespace *space)
{
    return (struct host_function *)(void *)space->functions.data;
}

static size_t function_count(const struct host_namespace *space)
{
    return space->functions.size / sizeof(struct host_function);
}

static void start_call(struct provider *provider, struct call *call)
{
    struct host_namespace *space = CONTAINER_OF(provider, struct host_namespace, provider);
    const struct host_function *function = &functions_of(space)[call_tool(call)->position];
    space->set->ops->call(space->set->owner, function, call);
}

static void cancel_call(struct provider *provider, struct call *call)
{
    struct host_set *set = CONTAINER_OF(provider, struct host_namespace, provider)->set;
    if (set->ops)
        set->ops->cancel(set->owner, call);
}

static const struct provider_ops namespace_ops = {.call = start_call, .cancel = cancel_call};

static int compare_keys(const void *left, const void *right)
{
    return span_compare(*(const struct span *)left, *(const struct span *)right);
}

static void free_namespace(struct host_namespace *space)
{
    if (space->key.data)
        tdelete(&space->key, &space->set->by_ident, compare_keys);
    for (size_t index = 0; index < function_count(space); index++)
        free(functions_of(space)[index].name);
    buf_free(&space->functions);
    catalog_release(space->draft);
    provider_destroy(&space->provider);
    free(space->name);
    free(space->ident);
    free(space->about);
    free(space);
}

struct host_set *host_set_new(const struct host_ops *ops, void *owner)
{
    struct host_set *set = malloc(sizeof *set);
    if (set)
        *set = (struct host_set){.references = 1, .ops = ops, .owner = owner};
    return set;
}

struct host_set *host_set_retain(struct host_set *set)
{
    atomic_fetch_add(&set->references, 1);
    return set;
}

void host_set_release(struct host_set *set)
{
    if (!set || atomic_fetch_sub(&set->references, 1) > 1)
        return;
    for (size_t index = 0; index < set->count; index++)
        free_namespace(set->spaces[index]);
    free(set->spaces);
    free(set);
}

static struct host_namespace *find_namespace(const struct host_set *set, struct span ident)
{
    struct span **found = tfind(&ident, &set->by_ident, compare_keys);
    return found ? CONTAINER_OF(*found, struct host_namespace, key) : NULL;
}

static struct host_namespace *add_namespace(struct host_set *set, const struct host_place *place,
                                            enum tool_naming naming)
{
    struct host_namespace **spaces =
        reallocarray(set->spaces, set->count + 1, sizeof(struct host_namespace *));
    if (!spaces)
        return NULL;
    set->spaces = spaces;
    struct host_namespace *space = malloc(sizeof *space);
    if (!space)
        return NULL;
    *space = (struct host_namespace){
        .set = set,
        .name = span_dup(place->space),
        .ident = span_dup(place->ident),
        .draft = catalog_new(naming),
    };
    space->provider = (struct provider){.ops = &namespace_ops,
                                        .name = space->name,
                                        .ident = space->ident,
                                        .replaces_global = place->replaces_global,
                                        .input_check = CHECK_EVERYTHING};
    provider_init(&space->provider);
    space->key = span_of(space->ident);
    if (!space->name || !space->ident || !space->draft ||
        !tsearch(&space->key, &set->by_ident, compare_keys)) {
        free_namespace(space);
        return NULL;
    }
    return spaces[set->count++] = space;
}

static bool add_function(struct host_set *set, const struct host_place *place,
                         enum tool_naming naming, const struct tool_spec *spec, void *data,
                         struct error *error)
{
    if (set->sealed)
        return error_as(error, ERROR_INVALID, "a set of functions cannot change once it is used");
    struct host_namespace *space = find_namespace(set, place->ident);
    if (!space && set->count == MAX_NAMESPACES)
        return error_as(error, ERROR_INVALID, "there may be %d namespaces at most", MAX_NAMESPACES);
    if (!space)
        space = add_namespace(set, place, naming);

    bool in_module = space && space->provider.exposure == EXPOSE_AS_MODULE;
    struct host_function function = {span_dup(place->name), data, in_module ? space->name : NULL};
    bool has_room = space && function.name && buf_reserve(&space->functions, sizeof function);
    if (!has_room || !catalog_add(space->draft, spec, error)) {
        free(function.name);
        return has_room ? false : error_no_memory(error);
    }
    buf_append_bytes(&space->functions, &function, sizeof function);
    return true;
}

bool host_set_add_flat(struct host_set *set, const struct host_place *place,
                       const struct tool_spec *spec, struct error *error)
{
    return add_function(set, place, NAMING_FLAT, spec, NULL, error);
}

static bool is_schema(struct span json)
{
    return !json.data || scan_kind(json) == SCAN_OBJECT || scan_kind(json) == SCAN_BOOLEAN;
}

/*
 * Strict, since a misspelt `approval` would leave a function unguarded. The spec borrows from
 * `options` and `description`.
 */
static bool read_options(struct span options, struct tool_spec *spec, struct buf *description,
                         struct error *error)
{
    bool approval = false, durable = false, read_only = false, positional = false, clone = false;
    struct span name;
    if (!MEMBERS_READ(options, MEMBERS_STRICT, error, MEMBER("name", &name),
                      MEMBER("description", description), MEMBER("input", &spec->input_schema),
                      MEMBER("output", &spec->output_schema), MEMBER("approval", &approval),
                      MEMBER("durable", &durable), MEMBER("readOnly", &read_only),
                      MEMBER("positional", &positional), MEMBER("clone", &clone)))
        return error_wrap(error, "function %.*s", SPAN_ARGS(spec->name));
    if (!is_schema(spec->input_schema) || !is_schema(spec->output_schema))
        return error_as(error, ERROR_INVALID, "function %.*s: \"%s\" must be a JSON Schema",
                        SPAN_ARGS(spec->name), is_schema(spec->input_schema) ? "output" : "input");
    if (read_only && durable)
        return error_as(error, ERROR_INVALID, "function %.*s cannot be both readOnly and durable",
                        SPAN_ARGS(spec->name));
    spec->description = buf_span(description);
    spec->flags |= (approval ? TOOL_GATED | TOOL_DURABLE : 0) | (durable ? TOOL_DURABLE : 0) |
                   (read_only ? TOOL_READ_ONLY : 0) | (positional ? TOOL_POSITIONAL : 0) |
                   (clone ? TOOL_CLONES : 0);
    return true;
}

bool host_set_add(struct host_set *set, struct span name, struct span options, void *data,
                  struct error *error)
{
    if (!name_check_dotted(name, error))
        return false;
    if (options.data && scan_kind(options) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "a function's options must be an object");

    AUTO_BUF struct buf description = {0}, ident = {0};
    struct tool_spec spec = {.name = name, .flags = set->ops ? 0 : TOOL_CLIENT_SIDE};
    if (!read_options(options, &spec, &description, error))
        return false;
    struct span space = name_take_segment(&spec.name);
    name_append_identifier(&ident, space, NAMING_DOTTED);
    if (ident.failed)
        return error_no_memory(error);

    struct host_place place = {.space = space, .ident = buf_span(&ident), .name = name};
    const struct host_namespace *other = find_namespace(set, place.ident);
    if (other && !span_is(space, other->name))
        return error_as(error, ERROR_INVALID, "the namespaces %s and %.*s would both be sdk.%s",
                        other->name, SPAN_ARGS(space), other->ident);
    return add_function(set, &place, NAMING_DOTTED, &spec, data, error);
}

bool host_set_seal(struct host_set *set, struct error *error)
{
    set->sealed = true;
    for (size_t index = 0; index < set->count; index++) {
        struct host_namespace *space = set->spaces[index];
        if (!space->draft)
            continue;
        if (!catalog_seal(space->draft, error))
            return false;
        provider_publish(&space->provider, space->draft);
        space->draft = NULL;
    }
    return true;
}

/* A catalog keeps the first of two tools with one name, which may be the one without a gate. */
bool host_set_check(const struct host_set *set, struct error *error)
{
    for (size_t index = 0; index < set->count; index++) {
        const struct host_namespace *space = set->spaces[index];
        const struct catalog *catalog = space->provider.catalog;
        size_t kept = 0;
        while (kept < catalog_count(catalog) && catalog_tool(catalog, kept)->position == kept)
            kept++;
        if (kept < function_count(space))
            return error_as(error, ERROR_INVALID, "function %s is defined twice",
                            functions_of(space)[kept].name);
    }
    return true;
}

bool host_set_read(struct host_set *set, struct span list, struct error *error)
{
    bool is_array = scan_kind(list) == SCAN_ARRAY;
    if (!is_array && scan_kind(list) != SCAN_OBJECT)
        return error_as(error, ERROR_INVALID, "functions must be an array or an object");
    struct scan_cursor cursor = scan_enter(list);
    struct span key, item;
    while (is_array ? scan_next_item(&cursor, &item) : scan_next_member(&cursor, &key, &item)) {
        bool is_bare_name = is_array && scan_kind(item) != SCAN_OBJECT;
        if (is_array)
            key = is_bare_name ? item : scan_member(item, "name");
        AUTO_FREE char *name = scan_text(key);
        if (!name)
            return error_as(error, ERROR_INVALID, "each of the functions needs a name");
        if (!host_set_add(set, span_of(name), is_bare_name ? SPAN_NONE : item, NULL, error))
            return false;
    }
    return host_set_seal(set, error) && host_set_check(set, error);
}

static bool read_export(struct host_set *set, struct span module, struct span options,
                        struct error *error)
{
    AUTO_FREE char *name = scan_text(scan_member(options, "name"));
    AUTO_BUF struct buf description = {0};
    struct tool_spec spec = {.name = span_of(name)};
    if (!name || !*name || is_one_of(spec.name, "default then"))
        return error_as(error, ERROR_INVALID, "each function needs a name, not default or then");
    return read_options(options, &spec, &description, error) &&
           host_set_add_flat(set, &(struct host_place){module, module, spec.name}, &spec, error);
}

static bool read_module(struct host_set *set, struct span json, struct error *error)
{
    AUTO_FREE char *text = NULL, *about = NULL;
    struct span functions = SPAN_NONE, item;
    MEMBERS_PICK(json, MEMBER("name", &text), MEMBER("description", &about),
                 MEMBER("functions", &functions));
    struct span name = span_of(text);
    if (!span_is(name, "fetch") && !(span_starts_with(name, SPAN("ws:")) && name.size > 3))
        return error_as(error, ERROR_INVALID, "a module's name must start with ws:, or be fetch");
    if (find_namespace(set, name) || set->count == MAX_NAMESPACES ||
        scan_kind(functions) != SCAN_ARRAY)
        return error_as(error, ERROR_INVALID, "module %s must come once, with its functions", text);

    struct host_namespace *space =
        add_namespace(set, &(struct host_place){name, name}, NAMING_FLAT);
    if (!space)
        return error_no_memory(error);
    space->provider.exposure = EXPOSE_AS_MODULE;
    space->provider.about = space->about = take_pointer(&about);
    for (struct scan_cursor cursor = scan_enter(functions); scan_next_item(&cursor, &item);)
        if (!read_export(set, name, item, error))
            return error_wrap(error, "module %s", text);
    return true;
}

bool host_set_read_modules(struct host_set *set, struct span list, struct error *error)
{
    if (scan_kind(list) != SCAN_ARRAY)
        return error_as(error, ERROR_INVALID, "modules must be an array");
    struct span item;
    for (struct scan_cursor cursor = scan_enter(list); scan_next_item(&cursor, &item);)
        if (!read_module(set, item, error))
            return false;
    return host_set_seal(set, error) && host_set_check(set, error);
}

struct provider **host_set_offer(const struct host_set *set, struct run_request *request,
                                 struct error *error)
{
    size_t present = request->provider_count;
    for (size_t index = 0; index < present; index++) {
        const struct provider *other = request->providers[index];
        const struct host_namespace *ours = find_namespace(set, span_of(other->ident));
        if (ours && ours->provider.exposure == other->exposure) {
            error_as(error, ERROR_INVALID, "the namespace %s is taken by a configured %s",
                     other->ident, other->exposure == EXPOSE_IN_SDK ? "server" : "module");
            return NULL;
        }
    }
    struct provider **providers = calloc(present + set->count + 1, sizeof(struct provider *));
    if (!providers) {
        error_no_memory(error);
        return NULL;
    }
    for (size_t index = 0; index < present; index++)
        providers[index] = request->providers[index];
    for (size_t index = 0; index < set->count; index++)
        providers[present + index] = &set->spaces[index]->provider;
    request->providers = providers;
    request->provider_count = present + set->count;
    return providers;
}

void host_set_emit_names(struct buf *out, const struct host_set *set)
{
    bool is_open = false;
    for (size_t index = 0; set && index < set->count; index++) {
        const struct host_namespace *space = set->spaces[index];
        for (size_t at = 0; at < catalog_count(space->provider.catalog); at++) {
            const struct tool *tool = catalog_tool(space->provider.catalog, at);
            const char *name = functions_of(space)[tool->position].name;
            AUTO_BUF struct buf fn = {0};
            buf_printf(&fn, "%s%s%s", space->ident, *tool->ident ? "." : "", tool->ident);
            out->failed |= fn.failed;
            if (span_is(buf_span(&fn), name))
                continue;
            if (!is_open)
                emit_json_field(out, "names", SPAN("{"));
            is_open = true;
            emit_text_field(out, buf_text(&fn), name);
        }
    }
    buf_append_text(out, is_open ? "}" : "");
}

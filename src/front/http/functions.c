#include "front/http/functions.h"

#include "base/emit.h"
#include "base/scan.h"

static bool add(struct host_set *set, struct span name_json, struct span options,
                struct error *error)
{
    AUTO_FREE char *name = scan_text(name_json);
    return name ? host_set_add(set, span_of(name), options, TOOL_CLIENT_SIDE, NULL, error)
                : error_as(error, ERROR_INVALID, "each function needs a name");
}

static bool add_all(struct host_set *set, struct span json, struct error *error)
{
    struct scan_cursor cursor = scan_enter(json);
    struct span name, item;
    bool ok = true;
    if (scan_kind(json) == SCAN_OBJECT) {
        while (ok && scan_next_member(&cursor, &name, &item))
            ok = add(set, name, item, error);
    } else if (scan_kind(json) == SCAN_ARRAY) {
        while (ok && scan_next_item(&cursor, &item))
            ok = scan_kind(item) == SCAN_OBJECT ? add(set, scan_member(item, "name"), item, error)
                                                : add(set, item, SPAN_NONE, error);
    } else {
        ok = error_as(error, ERROR_INVALID, "it must be an array or an object");
    }
    return ok && host_set_seal(set, error) && host_set_check(set, error);
}

bool client_functions_offer(struct client_functions *functions, struct span json,
                            struct run_request *request, struct error *error)
{
    if (scan_kind(json) <= SCAN_NULL)
        return true;
    functions->set = host_set_new(NULL, NULL);
    if (!functions->set)
        return error_no_memory(error);
    functions->first = request->provider_count;
    if (add_all(functions->set, json, error))
        functions->providers = host_set_offer(functions->set, request, error);
    return functions->providers || error_wrap(error, "functions");
}

void client_functions_free(struct client_functions *functions)
{
    host_set_release(functions->set);
    free(functions->providers);
}

static void append_whole_name(struct buf *out, const char *space, const char *rest)
{
    buf_printf(out, "%s%s%s", space, *rest ? "." : "", rest);
}

static void emit_names_of(struct buf *out, const struct provider *provider)
{
    for (size_t at = 0; at < catalog_count(provider->catalog); at++) {
        const struct tool *tool = catalog_tool(provider->catalog, at);
        if (strcmp(provider->name, provider->ident) == 0 && strcmp(tool->name, tool->ident) == 0)
            continue;
        AUTO_BUF struct buf fn = {0}, name = {0};
        append_whole_name(&fn, provider->ident, tool->ident);
        append_whole_name(&name, provider->name, tool->name);
        emit_item(out);
        emit_string(out, buf_span(&fn));
        buf_append_char(out, ':');
        emit_string(out, buf_span(&name));
        out->failed |= fn.failed || name.failed;
    }
}

void client_functions_emit_names(struct buf *out, const struct client_functions *functions)
{
    if (!functions->providers)
        return;
    AUTO_BUF struct buf names = {0};
    buf_append_char(&names, '{');
    /* The list ends with NULL. */
    for (size_t at = functions->first; functions->providers[at]; at++)
        emit_names_of(&names, functions->providers[at]);
    buf_append_char(&names, '}');
    out->failed |= names.failed;
    if (!span_is(buf_span(&names), "{}"))
        emit_json_field(out, "names", buf_span(&names));
}

/*
 * `hutch.resources` and `hutch.read`. Each is a built-in function in the catalog of a server that
 * has resources, so the policy, the caps and the journal treat it as they do that server's tools.
 */
#include "base/scan.h"
#include "providers/mcp/upstream_call.h"

bool resources_add_functions(struct catalog *catalog, struct error *error)
{
    const unsigned flags = TOOL_READ_ONLY | TOOL_BUILT_IN;
    struct tool_spec list = {.name = SPAN(TOOL_LIST_RESOURCES), .flags = flags};
    struct tool_spec read = {.name = SPAN(TOOL_READ_RESOURCE), .flags = flags};
    return catalog_add(catalog, &list, error) && catalog_add(catalog, &read, error);
}

enum call_step resources_first_step(const struct tool *tool)
{
    if (!(tool->flags & TOOL_BUILT_IN))
        return STEP_CALL_TOOL;
    return strcmp(tool->name, TOOL_READ_RESOURCE) == 0 ? STEP_READ_RESOURCE : STEP_LIST_RESOURCES;
}

static void resolve(struct upstream_call *record, const struct buf *json)
{
    struct call *call = upstream_calls_forget(record);
    if (json->failed)
        call_overflow(call);
    else
        call_resolve(call, (struct value){.json = buf_span(json)});
}

void resources_take_page(struct upstream_call *record, struct span result)
{
    bool lists_templates = record->step == STEP_LIST_TEMPLATES;
    buf_free(&record->continuation);
    if (mcp_pages_add(&record->pages, result, lists_templates ? "resourceTemplates" : "resources",
                      &record->continuation)) {
        upstream_calls_send_again(record);
    } else if (!lists_templates) {
        record->step = STEP_LIST_TEMPLATES;
        upstream_calls_send_again(record);
    } else {
        AUTO_BUF struct buf json = {.failed = record->pages.items.failed};
        buf_printf(&json, "[%s]", buf_text(&record->pages.items));
        resolve(record, &json);
    }
}

void resources_take_contents(struct upstream_call *record, struct span result)
{
    struct span contents = scan_member(result, "contents");
    if (scan_kind(contents) != SCAN_ARRAY) {
        upstream_calls_throw(record, SPAN("the server's result has no list of \"contents\""));
        return;
    }
    AUTO_BUF struct buf json = {0};
    scan_compact(contents, &json);
    resolve(record, &json);
}

/*
 * `hutch.resources` and `hutch.read`. Each is a built-in function in the catalog of a server that
 * has resources, so the policy, the caps and the journal treat it as they do that server's tools.
 */
#include "base/emit.h"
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

static void append_objects(struct buf *listed, struct span list)
{
    struct span item;
    if (!listed->size)
        buf_append_char(listed, '[');
    for (struct scan_cursor at = scan_enter(list); scan_next_item(&at, &item);) {
        if (scan_kind(item) == SCAN_OBJECT) {
            emit_item(listed);
            scan_compact(item, listed);
        }
    }
}

void resources_take_page(struct upstream_call *record, struct span result)
{
    bool lists_templates = record->step == STEP_LIST_TEMPLATES;
    append_objects(&record->listed,
                   scan_member(result, lists_templates ? "resourceTemplates" : "resources"));
    buf_free(&record->continuation);
    if (mcp_pages_next(&record->pages, result, &record->continuation)) {
        upstream_calls_send_again(record);
    } else if (record->pages.is_too_long) {
        upstream_calls_throw(record, SPAN("the server's list is over 1,000 pages or 32 MiB"));
    } else if (!lists_templates) {
        texts_free(&record->pages.cursors);
        record->step = STEP_LIST_TEMPLATES;
        upstream_calls_send_again(record);
    } else {
        AUTO_BUF struct buf json = buf_move(&record->listed);
        buf_append_char(&json, ']');
        upstream_calls_resolve(record, &json);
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
    upstream_calls_resolve(record, &json);
}

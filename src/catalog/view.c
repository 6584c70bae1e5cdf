#include "catalog/view.h"

#include "base/array.h"

void selection_add(struct selection *selection, struct view_function function)
{
    if (array_reserve(&selection->items, &selection->capacity, selection->count + 1,
                      sizeof function))
        selection->items[selection->count++] = function;
    else
        selection->failed = true;
}

void selection_free(struct selection *selection)
{
    free(selection->items);
    *selection = (struct selection){0};
}

enum view_access view_judge(const struct view *view, struct view_function function)
{
    if (function.tool->flags & TOOL_BUILT_IN)
        return VIEW_HIDDEN;
    if (view->judge)
        return view->judge(view, function);
    return function.tool->flags & TOOL_GATED ? VIEW_GATED : VIEW_FREE;
}

bool view_has_resources(const struct view *view, const struct view_namespace *space)
{
    struct view_function read = {
        space, space->catalog ? catalog_find(space->catalog, SPAN(TOOL_READ_RESOURCE)) : NULL};
    return read.tool && (!view->judge || view->judge(view, read) != VIEW_HIDDEN);
}

void view_append_path(struct buf *out, struct view_function function)
{
    const char *ident = function.tool->ident;
    buf_printf(out, "%s%s%s", function.space->ident, *ident ? "." : "", ident);
}

static void select_if_visible(const struct view *view, struct view_function function,
                              struct selection *selection)
{
    if (function.tool && view_judge(view, function) != VIEW_HIDDEN)
        selection_add(selection, function);
}

void view_select(const struct view *view, const struct view_namespace *space,
                 struct selection *selection)
{
    for (size_t at = 0; at < view->count; at++) {
        const struct view_namespace *each = &view->namespaces[at];
        if (!each->catalog || (space && each != space))
            continue;
        for (size_t index = 0; index < catalog_count(each->catalog); index++)
            select_if_visible(
                view, (struct view_function){each, catalog_tool(each->catalog, index)}, selection);
    }
}

/* What follows `head` and a dot, or an absent span. `head` alone gives an empty one. */
static struct span path_after(struct span path, const char *head)
{
    if (!span_starts_with(path, span_of(head)))
        return SPAN_NONE;
    struct span rest = span_after(path, strlen(head));
    if (rest.size == 0)
        return SPAN("");
    return rest.size > 1 && rest.data[0] == '.' ? span_after(rest, 1) : SPAN_NONE;
}

static const struct tool *find_by_path(const struct view_namespace *space, struct span path)
{
    struct span rest = path_after(path, space->ident);
    if (!rest.data)
        rest = path_after(path, space->name);
    return rest.data ? catalog_find(space->catalog, rest) : NULL;
}

void view_select_named(const struct view *view, struct span name, struct selection *selection)
{
    for (size_t at = 0; at < view->count && name.size; at++) {
        const struct view_namespace *space = &view->namespaces[at];
        if (!space->catalog)
            continue;
        const struct tool *tool = find_by_path(space, path_after(name, "sdk"));
        if (!tool)
            tool = find_by_path(space, name);
        if (!tool)
            tool = catalog_find(space->catalog, name);
        select_if_visible(view, (struct view_function){space, tool}, selection);
    }
}

const struct view_namespace *view_find_namespace(const struct view *view, struct span name)
{
    struct span short_name = path_after(name, "sdk");
    for (size_t at = 0; at < view->count; at++) {
        const struct view_namespace *space = &view->namespaces[at];
        if (span_is(name, space->ident) || span_is(name, space->name) ||
            span_is(short_name, space->ident))
            return space;
    }
    return NULL;
}

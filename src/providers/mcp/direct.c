#include "providers/mcp/direct.h"

#include "base/emit.h"
#include "base/members.h"
#include "mcp/content.h"
#include "providers/mcp/upstream.h"

/* A tool's own failure is a result too. The namespace and the tool's name are JSON strings. */
#define PROGRAM                                                                             \
    "try {\n"                                                                               \
    "  return await sdk[%s][%s](input);\n"                                                  \
    "} catch (error) {\n"                                                                   \
    "  if (error.name !== 'ToolError') throw error;\n"                                      \
    "  const content = [{ type: 'text', text: error.message }, ...error.$content ?? []];\n" \
    "  const structuredContent = error.code ? undefined : error.data;\n"                    \
    "  return { content, structuredContent, isError: true };\n"                             \
    "}\n"

/* NULL unless the provider is a server with a direct tool of exactly that name. */
static const struct tool *find_tool(const struct direct *direct, struct provider *provider,
                                    struct span name)
{
    const struct catalog *catalog = provider_known_catalog(provider);
    const struct tool *tool =
        catalog && upstream_find(provider) ? catalog_find(catalog, name) : NULL;
    return tool && span_is(name, tool->name) && !(tool->flags & TOOL_BUILT_IN) &&
                   policy_matches(direct->patterns, provider, tool) &&
                   policy_judge(&direct->rights->policy, provider, tool) != POLICY_DENY
               ? tool
               : NULL;
}

/* A tool keeps its own name, unless another has that too: it is then `namespace__name`. */
static void append_listed_name(struct buf *out, const struct direct *direct,
                               const struct provider *provider, const struct tool *tool)
{
    bool clashes = false;
    for (const char *const *taken = direct->taken_names; *taken; taken++)
        clashes |= strcmp(*taken, tool->name) == 0;
    for (size_t at = 0; at < direct->rights->provider_count && !clashes; at++) {
        struct provider *other = direct->rights->providers[at];
        clashes = other != provider && find_tool(direct, other, span_of(tool->name));
    }
    if (clashes)
        buf_printf(out, "%s__", provider->ident);
    buf_append_text(out, tool->name);
}

/* Without `execution`, since hutch itself calls a tool as a task. */
static void append_tools_of(struct buf *out, const struct direct *direct, struct upstream *upstream)
{
    struct span json;
    size_t next_position = 0;
    struct scan_cursor listed = scan_enter(buf_span(&upstream->listing.known));
    while (scan_next_item(&listed, &json)) {
        AUTO_BUF struct buf name = {0};
        scan_string(scan_member(json, "name"), &name);
        const struct tool *tool = find_tool(direct, &upstream->provider, buf_span(&name));
        if (!tool || tool->position < next_position) /* a repeated name */
            continue;
        next_position = tool->position + 1;
        buf_truncate(&name, 0);
        append_listed_name(&name, direct, &upstream->provider, tool);
        emit_item(out);
        buf_append_char(out, '{');
        emit_string_field(out, "name", buf_span(&name));
        mcp_copy_members(out, json, NAMES("name", "execution"));
        buf_append_char(out, '}');
    }
}

void direct_append_tools(struct buf *out, const struct direct *direct)
{
    for (size_t at = 0; direct->patterns && at < direct->rights->provider_count; at++) {
        struct upstream *upstream = upstream_find(direct->rights->providers[at]);
        if (upstream)
            append_tools_of(out, direct, upstream);
    }
}

static void write_program(struct buf *out, const struct provider *provider, const struct tool *tool)
{
    AUTO_BUF struct buf space = {0}, function = {0}, code = {0};
    emit_string(&space, span_of(provider->ident));
    emit_string(&function, span_of(tool->ident));
    buf_printf(&code, PROGRAM, buf_text(&space), buf_text(&function));
    buf_append_char(out, '{');
    emit_string_field(out, "code", buf_span(&code));
    buf_append_char(out, '}');
    out->failed |= space.failed || function.failed || code.failed;
}

bool direct_write_program(struct buf *out, const struct direct *direct, struct span name)
{
    for (size_t at = 0; at < direct->rights->provider_count; at++) {
        struct provider *provider = direct->rights->providers[at];
        const struct span spellings[] = {name, span_after(name, strlen(provider->ident) + 2)};
        for (size_t each = 0; each < COUNT_OF(spellings); each++) {
            AUTO_BUF struct buf listed = {0};
            const struct tool *tool = find_tool(direct, provider, spellings[each]);
            if (tool)
                append_listed_name(&listed, direct, provider, tool);
            if (tool && span_equals(buf_span(&listed), name)) {
                write_program(out, provider, tool);
                return !out->failed;
            }
        }
    }
    return false;
}

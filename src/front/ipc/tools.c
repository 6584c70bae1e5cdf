#include "front/ipc/tools.h"

#include "base/members.h"
#include "base/utf8.h"

static bool is_digit(uint32_t code_point)
{
    return code_point >= '0' && code_point <= '9';
}

/* The protocol's own rule, by which the parent tells its model the names. */
static void append_namespace_ident(struct buf *out, struct span name)
{
    if (name.size == 0 || is_digit((unsigned char)name.data[0]))
        buf_append_char(out, '_');
    while (name.size) {
        uint32_t letter = 0;
        size_t size = utf8_decode(name, &letter);
        bool kept = is_digit(letter) || letter == '$' || (letter >= 'a' && letter <= 'z') ||
                    (letter >= 'A' && letter <= 'Z');
        buf_append(out, kept ? (struct span){name.data, 1} : SPAN("_"));
        name = span_after(name, size ? size : 1);
    }
}

bool ipc_replaces_global(const char *ident)
{
    static const char *const fixed[] = {"sdk", "undefined", "globalThis"};
    for (size_t at = 0; at < COUNT_OF(fixed); at++)
        if (strcmp(ident, fixed[at]) == 0)
            return false;
    return *ident < 'A' || *ident > 'Z';
}

static bool add_tool(struct host_set *set, struct span tool, struct error *error)
{
    AUTO_FREE char *name = NULL;
    AUTO_BUF struct buf ident = {0}, description = {0};
    struct span schema = SPAN_NONE;
    MEMBERS_PICK(tool, MEMBER("name", &name), MEMBER("description", &description),
                 MEMBER("inputSchema", &schema, .kind = SCAN_OBJECT));
    if (!name)
        return error_as(error, ERROR_INVALID, "each tool must be an object with a name");
    const char *colon = strchr(name, ':');
    struct span space = colon ? span_between(name, colon) : SPAN("default");
    append_namespace_ident(&ident, space);
    if (ident.failed)
        return error_no_memory(error);

    struct host_place place = {.space = space,
                               .ident = buf_span(&ident),
                               .name = span_of(name),
                               .replaces_global = ipc_replaces_global(buf_text(&ident))};
    struct tool_spec spec = {
        .name = span_of(colon ? colon + 1 : name),
        .description = buf_span(&description),
        .input_schema = schema,
    };
    return host_set_add_flat(set, &place, &spec, error) || error_wrap(error, "tool %s", name);
}

bool ipc_read_tools(struct host_set *set, struct span tools, struct error *error)
{
    if (scan_kind(tools) != SCAN_ARRAY && !scan_is_unset(tools))
        return error_as(error, ERROR_INVALID, "tools must be an array");
    struct scan_cursor cursor = scan_enter(tools);
    struct span tool;
    while (scan_next_item(&cursor, &tool))
        if (!add_tool(set, tool, error))
            return false;
    return host_set_seal(set, error);
}

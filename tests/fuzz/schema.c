/*
 * JSON Schema to TypeScript, and all else that is made of a tool's schemas. The input is an item of
 * an MCP `tools` list, or else a schema; a second line is a value.
 */
#include "catalog/declare.h"
#include "catalog/lookup.h"
#include "catalog/shape.h"
#include "fuzz.h"
#include "mcp/param_headers.h"

/* Returns the end of the comment or string that starts at `at`, or `at` if none does. */
static const char *skip_inert(const char *at, const char *end)
{
    if (*at == '"')
        return scan_skip_string(at, end);
    const char *closer = at[0] != '/' ? NULL : at[1] == '*' ? "*/" : at[1] == '/' ? "\n" : NULL;
    if (!closer)
        return at;
    const char *found = strstr(at + 2, closer);
    REQUIRE(found);
    return found + strlen(closer);
}

/* A server's text must stay inside comments and strings: if it gets out, brackets soon show it. */
static void check_declarations(const struct buf *text)
{
    static const char openers[] = "([{<", closers[] = ")]}>";
    AUTO_BUF struct buf open = {0};
    const char *end = buf_text(text) + text->size;
    REQUIRE(strlen(buf_text(text)) == text->size);
    for (const char *at = buf_text(text); at < end;) {
        const char *after = skip_inert(at, end), *opener = strchr(openers, *at);
        if (opener)
            buf_append_char(&open, closers[opener - openers]);
        if (strchr(closers, *at)) {
            REQUIRE(open.size && open.data[open.size - 1] == *at);
            buf_truncate(&open, open.size - 1);
        }
        at = after > at ? after : at + 1;
    }
    REQUIRE(open.size == 0);
}

static void describe(struct catalog *catalog, struct span query)
{
    struct view_namespace space = {"server", "server", .catalog = catalog};
    struct view view = {&space, 1};
    AUTO_BUF struct buf whole = {0}, warnings = {0}, found = {0}, listed = {0};
    declare_view(&whole, &view, &warnings);
    check_declarations(&whole);

    AUTO_SELECTION struct selection selection = {0};
    view_select(&view, NULL, &selection);
    for (enum detail detail = DETAIL_BRIEF; detail < DETAIL_COUNT; detail++) {
        AUTO_BUF struct buf text = {0};
        declare_selection(&text, &view, &selection, detail);
        check_declarations(&text);
    }
    lookup_search(&found, &view, query, LOOKUP_DEFAULT_LIMIT);
    REQUIRE(found.size <= LOOKUP_MAX_BYTES);
    lookup_search_json(&listed, &view, query, LOOKUP_DEFAULT_LIMIT);
    REQUIRE(fuzz_is_json(buf_span(&listed), 0));
}

static void use_value(struct span schema, struct span value)
{
    AUTO_BUF struct buf first = {0}, second = {0};
    shape_widen(&first, SPAN_NONE, schema, &(struct key_clues){value, schema});
    shape_widen(&second, buf_span(&first), value, &(struct key_clues){SPAN("{}")});
    REQUIRE(fuzz_is_json(buf_span(&second), 0));

    struct error error;
    AUTO_TEXTS struct texts headers = {0};
    if (mcp_param_headers_check(schema, &error))
        mcp_call_headers(&headers, "tool", schema, value);
    for (size_t i = 0; i < headers.count; i++)
        REQUIRE(!strpbrk(headers.items[i], "\r\n"));
}

FUZZ_TARGET(input)
{
    struct span json = fuzz_take(&input, '\n');
    if (!fuzz_is_json(json, 0))
        return;
    struct error error;
    struct catalog *catalog = catalog_new(NAMING_FLAT);
    struct tool_spec spec = {SPAN("tool"), .input_schema = json, .output_schema = json};
    REQUIRE(catalog_add_mcp(catalog, json, &error) || catalog_add(catalog, &spec, &error));
    REQUIRE(catalog_seal(catalog, &error));
    describe(catalog, input.data ? input : SPAN("tool"));
    catalog_release(catalog);
    if (fuzz_is_json(input, 0))
        use_value(json, input);
}

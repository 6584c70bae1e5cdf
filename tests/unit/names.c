#include "catalog/catalog.h"
#include "unit.h"

static void assert_becomes(const char *name, enum tool_naming naming, const char *wanted)
{
    AUTO_BUF struct buf ident = {0};
    name_append_identifier(&ident, span_of(name), naming);
    assert_string_equal(buf_text(&ident), wanted);
}

TEST(any_text_becomes_an_identifier)
{
    static const char *const cases[][2] = {
        {"get-user.v2", "get_user_v2"},
        {"3d", "_3d"},
        {"delete", "delete_"},
        {"a/b", "ab"},
        {"a b", "a_b"},
        {"async", "async"},
        {"abstract", "abstract_"},
        {"yield", "yield_"},
        {"🙂", "_"},
        {"größe", "größe"},
        {"検索", "検索"},
        {"\xFF$", "$"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++)
        assert_becomes(cases[at][0], NAMING_FLAT, cases[at][1]);
    assert_becomes("my-orders.delete", NAMING_DOTTED, "my_orders.delete");
    assert_becomes("", NAMING_DOTTED, "");
}

static struct catalog *catalog_of(const char *const *names, size_t count, size_t first)
{
    struct error error;
    struct catalog *catalog = catalog_new(NAMING_FLAT);
    for (size_t at = 0; at < count; at++) {
        struct tool_spec spec = {.name = span_of(names[(first + at) % count])};
        assert_true(catalog_add(catalog, &spec, &error));
    }
    assert_true(catalog_seal(catalog, &error));
    return catalog;
}

static const char *ident_of(const struct catalog *catalog, const char *name)
{
    return catalog_find(catalog, span_of(name))->ident;
}

TEST(clashes_are_parted_alike_in_any_order)
{
    static const char *const names[] = {"pin-note", "pin_note", "pin.note", "pin-note", "a-b"};
    struct catalog *model = catalog_of(names, COUNT_OF(names), 0);
    assert_int_equal(catalog_count(model), 4);
    assert_int_equal(catalog_tool(model, 3)->position, 4);
    assert_string_equal(ident_of(model, "pin_note"), "pin_note");
    assert_string_equal(ident_of(model, "a-b"), "a_b");

    for (size_t first = 0; first < COUNT_OF(names); first++) {
        struct catalog *turned = catalog_of(names, COUNT_OF(names), first);
        for (size_t at = 0; at < COUNT_OF(names); at++) {
            const struct tool *tool = catalog_find(turned, span_of(ident_of(model, names[at])));
            assert_string_equal(tool->name, names[at]);
        }
        catalog_release(turned);
    }

    /* A tool that is named like another's marked identifier still means itself. */
    const char *more[] = {"pin-note", "pin_note", ident_of(model, "pin-note")};
    struct catalog *crowded = catalog_of(more, COUNT_OF(more), 0);
    assert_string_equal(ident_of(crowded, more[2]), more[2]);
    assert_string_not_equal(ident_of(crowded, "pin-note"), more[2]);
    catalog_release(crowded);
    catalog_release(model);
}

TEST(annotations_give_flags)
{
    static const struct {
        const char *annotations;
        unsigned flags;
    } cases[] = {
        {"null", TOOL_DURABLE | TOOL_GATED},
        {"{\"readOnlyHint\":\"true\"}", TOOL_DURABLE | TOOL_GATED},
        {"{\"readOnlyHint\":true}", TOOL_READ_ONLY},
        {"{\"openWorldHint\":false}", TOOL_DURABLE | TOOL_GATED},
        {"{\"destructiveHint\":false,\"openWorldHint\":false}", TOOL_DURABLE},
        {"{\"destructiveHint\":0,\"openWorldHint\":false}", TOOL_DURABLE | TOOL_GATED},
        {"{\"readOnlyHint\":false}", TOOL_DURABLE | TOOL_GATED},
        {"{\"readOnlyHint\":false,\"destructiveHint\":false}", TOOL_DURABLE | TOOL_GATED},
        {"{\"readOnlyHint\":true,\"destructiveHint\":true}", TOOL_DURABLE | TOOL_GATED},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error;
        struct catalog *catalog = catalog_new(NAMING_FLAT);
        AUTO_BUF struct buf json = {0};
        buf_printf(&json, "{\"name\":\"t\",\"annotations\":%s}", cases[at].annotations);
        assert_false(catalog_add_mcp(catalog, SPAN("{\"name\":\"t\\u0000\"}"), &error));
        assert_true(catalog_add_mcp(catalog, buf_span(&json), &error) &&
                    catalog_seal(catalog, &error));
        assert_int_equal(catalog_tool(catalog, 0)->flags, cases[at].flags);
        catalog_release(catalog);
    }
}

TEST(dotted_names_are_checked)
{
    static const char *const refused[] = {"", ".a", "a.", "a..b", "a.__proto__", "constructor.a"};
    struct error error;
    assert_true(name_check_dotted(SPAN("orders.list-all"), &error));
    for (size_t at = 0; at < COUNT_OF(refused); at++)
        assert_false(name_check_dotted(span_of(refused[at]), &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_becomes_an_identifier),
        cmocka_unit_test(clashes_are_parted_alike_in_any_order),
        cmocka_unit_test(annotations_give_flags),
        cmocka_unit_test(dotted_names_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

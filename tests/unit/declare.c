#include "catalog/declare.h"
#include "unit.h"

static void assert_declares(struct view_namespace space, const struct tool_spec *specs,
                            size_t count, const char *wanted)
{
    struct error error;
    space.catalog = catalog_new(space.is_module ? NAMING_FLAT : NAMING_DOTTED);
    for (size_t at = 0; at < count; at++)
        assert_true(catalog_add(space.catalog, &specs[at], &error));
    assert_true(catalog_seal(space.catalog, &error));
    AUTO_BUF struct buf text = {0};
    declare_view(&text, &(struct view){&space, 1}, NULL);
    assert_string_equal(buf_text(&text), wanted);
    catalog_release(space.catalog);
}

TEST(dotted_names_nest_and_a_parent_may_be_called)
{
    const struct tool_spec specs[] = {
        {.name = SPAN("items.add"), .flags = TOOL_GATED},
        {.name = SPAN("")},
        {.name = SPAN("new"), .flags = TOOL_POSITIONAL, .input_schema = SPAN("{}")},
        {.name = SPAN("items"),
         .flags = TOOL_POSITIONAL,
         .input_schema = SPAN("{\"type\":\"array\",\"prefixItems\":[{\"type\":\"string\"}]}")},
    };
    assert_declares((struct view_namespace){"orders", "orders"}, specs, COUNT_OF(specs),
                    "declare const sdk: {\n"
                    "  orders: {\n"
                    "    items: {\n"
                    "      /** (Needs approval.) */\n"
                    "      add(input?: unknown): Promise<unknown>;\n"
                    "      (...args: [string]): Promise<unknown>;\n"
                    "    };\n"
                    "    (input?: unknown): Promise<unknown>;\n"
                    "    \"new\"(...args: unknown[]): Promise<unknown>;\n"
                    "  };\n"
                    "};\n"
                    "declare const orders: typeof sdk.orders;\n");
}

TEST(a_module_exports_its_functions)
{
    const struct tool_spec specs[] = {{.name = SPAN("list")}, {.name = SPAN("import")}};
    assert_declares((struct view_namespace){"ws:x", "ws:x", "About it.", .is_module = true}, specs,
                    COUNT_OF(specs),
                    "declare const sdk: {\n};\n"
                    "/** About it. */\n"
                    "declare module \"ws:x\" {\n"
                    "  export function list(input?: unknown): Promise<unknown>;\n"
                    "  function import$(input?: unknown): Promise<unknown>;\n"
                    "  export { import$ as import };\n"
                    "}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dotted_names_nest_and_a_parent_may_be_called),
        cmocka_unit_test(a_module_exports_its_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

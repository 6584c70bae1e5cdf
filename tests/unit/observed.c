#include "catalog/observed.h"

#include <ftw.h>
#include <stdio.h>

#include "catalog/keys.h"
#include "catalog/shape.h"
#include "unit.h"

#define JSON(...) #__VA_ARGS__

TEST(keys_that_are_data_are_told_from_fields)
{
    static const char *const maps[] = {
        JSON({"src/a.c" : 1}),
        JSON({"2026-01-02" : 1}),
        JSON({"U04AB12CD" : 1}),
        JSON({"Ada Lovelace" : 1}),
        JSON({"PROJ-7" : 1}),
        JSON({"AAPL" : 1}),
        JSON({"名前" : 1}),
        JSON({"ada" : {"age" : 1}, "bob" : {"age" : 2}}),
        JSON({"ada" : {"login" : "ada"}}),
        JSON({"bitcoin" : 1}),
    };
    static const char *const records[] = {
        JSON({"id" : 1, "html_url" : "", "createdAt" : "", "sha256" : "", "@type" : "", "ID" : 1}),
        JSON({"head" : {"ref" : ""}, "base" : {"ref" : ""}, "title" : ""}),
        JSON({"coins" : []}),
        "{}",
    };
    struct span request = SPAN("{\"coins\":[\"bitcoin\"]}");
    for (size_t at = 0; at < COUNT_OF(maps); at++)
        if (!keys_are_data(span_of(maps[at]), request))
            fail_msg("%s is taken for a record", maps[at]);
    for (size_t at = 0; at < COUNT_OF(records); at++)
        if (keys_are_data(span_of(records[at]), request))
            fail_msg("%s is taken for a map", records[at]);
}

#define MAP_OF_NUMBERS "{\"type\":[\"object\"],\"additionalProperties\":{\"type\":[\"number\"]}}"

TEST(keys_that_change_between_results_are_forgotten_for_good)
{
    AUTO_BUF struct buf first = {0}, second = {0}, third = {0};
    struct key_clues none = {0};
    shape_widen(&first, SPAN_NONE, SPAN("{\"max\":1}"), &none);
    assert_contains(buf_text(&first), "max");
    shape_widen(&second, buf_span(&first), SPAN("{\"page\":2}"), &none);
    shape_widen(&third, buf_span(&second), SPAN("{\"page\":2}"), &none);
    assert_string_equal(buf_text(&third), MAP_OF_NUMBERS);
}

TEST(plain_words_are_data_unless_something_speaks_for_them)
{
    AUTO_BUF struct buf schema = {0};
    shape_widen(&schema, SPAN_NONE, SPAN("{\"ada\":3}"), &(struct key_clues){0});
    assert_string_equal(buf_text(&schema), MAP_OF_NUMBERS);

    struct span about = SPAN("getInvoice Finds one.");
    assert_true(keys_are_unfamiliar(SPAN(JSON({"ada" : 3, "bob" : null, "total" : 3})), about));
    assert_true(keys_are_unfamiliar(SPAN(JSON({"ada" : [1]})), about));
    assert_false(keys_are_unfamiliar(SPAN(JSON({"rowCount" : 3})), about));
    assert_false(keys_are_unfamiliar(SPAN(JSON({"invoice" : {}})), about));
    assert_false(keys_are_unfamiliar(SPAN(JSON({"parcels" : []})), about));
    assert_false(keys_are_unfamiliar(SPAN(JSON({"hue" : "", "gloss" : 1})), about));
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

TEST(tenants_learn_apart_and_a_steady_type_is_seldom_looked_at)
{
    char folder[] = "/tmp/hutch-test-XXXXXX", name[] = "list";
    assert_non_null(mkdtemp(folder));
    setenv("XDG_CACHE_HOME", folder, 1);
    uv_loop_t loop;
    assert_int_equal(uv_loop_init(&loop), 0);
    struct observed *observed = observed_new(&loop, SPAN("server"));
    struct tool tool = {.name = name};

    int looks = 0;
    for (int call = 0; call < 1000; call++) {
        struct observation *observation = observed_begin(observed, "a", &tool, SPAN("{}"));
        looks += observation != NULL;
        observed_finish(observation, SPAN("{\"total\":1}"));
    }
    assert_in_range(looks, 1, 20);

    observed_free(observed);
    uv_run(&loop, UV_RUN_DEFAULT);
    observed = observed_new(&loop, SPAN("server"));

    AUTO_BUF struct buf own = {0}, others = {0};
    observed_append_schema(observed, "a", &tool, &own);
    observed_append_schema(observed, "b", &tool, &others);
    observed_append_schema(observed, NULL, &tool, &others);
    assert_contains(buf_text(&own), "total");
    assert_int_equal(others.size, 0);
    observed_free(observed);
    assert_int_equal(uv_loop_close(&loop), 0);
    assert_int_equal(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_that_are_data_are_told_from_fields),
        cmocka_unit_test(keys_that_change_between_results_are_forgotten_for_good),
        cmocka_unit_test(plain_words_are_data_unless_something_speaks_for_them),
        cmocka_unit_test(tenants_learn_apart_and_a_steady_type_is_seldom_looked_at),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

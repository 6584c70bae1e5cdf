#include "unit.h"

#include "base/emit.h"
#include "base/scan.h"

static bool is_valid(const char *json, unsigned rules)
{
    struct error error;
    return scan_validate(span_of(json), rules, &error);
}

TEST(accepts_json)
{
    static const char *const documents[] = {
        "0",
        "-0.5e+10",
        " null ",
        "[]",
        "{ }",
        "\"\\ud83d\"",
        "\"é🙂\"",
        "[1,\n{\"a\" : [true,false]}]",
        "123456789012345678901234567890",
    };
    for (size_t i = 0; i < COUNT_OF(documents); i++)
        assert_true(is_valid(documents[i], SCAN_UNIQUE_KEYS));
}

TEST(refuses_what_is_not_json)
{
    static const char *const documents[] = {
        "",
        " ",
        "01",
        "1.",
        "-",
        "1e",
        "+1",
        "NaN",
        "tru",
        "[1,]",
        "[1 2]",
        "{\"a\"}",
        "{\"a\":1,}",
        "{a:1}",
        "[",
        "\"",
        "\"\\",
        "\"\\x\"",
        "\"\\u12g4\"",
        "\"a\nb\"",
        "1 2",
        "{}\n{}",
        "[}",
        "\"\xff\"",
        "\"\xc0\x80\"",
        "\"\xed\xa0\x80\"",
        "\"\xf4\x90\x80\x80\"",
        "\"\xe2\x82\"",
    };
    for (size_t i = 0; i < COUNT_OF(documents); i++)
        if (is_valid(documents[i], 0))
            fail_msg("accepted %s", documents[i]);
    assert_true(is_valid("\"\xff\"", SCAN_ANY_BYTES));
}

TEST(finds_a_repeated_key_however_it_is_spelt)
{
    assert_false(is_valid("{\"a\":1,\"b\":{\"c\":1},\"a\":2}", SCAN_UNIQUE_KEYS));
    assert_false(is_valid("[{\"a\":1,\"\\u0061\":2}]", SCAN_UNIQUE_KEYS));
    assert_false(is_valid("{\"🙂\":1,\"\\ud83d\\ude42\":2}", SCAN_UNIQUE_KEYS));
    assert_false(is_valid("{\"\":1,\"\":2}", SCAN_UNIQUE_KEYS));
    assert_true(
        is_valid("{\"a\":{\"a\":1,\"b\":1},\"b\":[{\"a\":1},{\"a\":1}]}", SCAN_UNIQUE_KEYS));
    assert_true(is_valid("{\"a\":1,\"a\":2}", 0));
}

TEST(bounds_the_depth)
{
    for (size_t depth = SCAN_MAX_DEPTH; depth <= SCAN_MAX_DEPTH + 1; depth++) {
        AUTO_BUF struct buf json = {0};
        for (size_t i = 0; i < depth * 2 + 1; i++)
            buf_append_text(&json, i < depth ? "[" : i == depth ? "0" : "]");
        assert_int_equal(is_valid(json.data, 0), depth == SCAN_MAX_DEPTH);
    }
}

TEST(finds_members_as_they_were_written)
{
    struct span json =
        SPAN(" {\"s\": \"}\\\\\", \"n\\u0061me\": [1, {\"id\": 2}], \"id\": 9007199254741111 }");
    assert_span_is(scan_member(json, "s"), "\"}\\\\\"");
    assert_span_is(scan_member(json, "name"), "[1, {\"id\": 2}]");
    assert_span_is(scan_member(json, "id"), "9007199254741111");
    assert_null(scan_member(json, "other").data);
    assert_null(scan_member(SPAN("[\"id\", 1]"), "id").data);
}

TEST(compares_a_string_however_it_is_spelt)
{
    struct span json = SPAN("\"\\u0061b\\n\\ud83d\\ude42\\/\"");
    assert_true(scan_is(json, "ab\n🙂/"));
    static const char *const others[] = {"",           "a",         "ab\n🙂",
                                         "ab\n🙂/c", "ab\n🙃/", "bb\n🙂/"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(scan_is(json, others[i]));
    assert_false(scan_is(SPAN("\"a\\u0000\""), "a"));
}

TEST(compacts_all_but_strings)
{
    AUTO_BUF struct buf out = {0};
    scan_compact(SPAN(" {\n \"a b\" : [ 1 ,\r\n\t\"\\\" \" ] }\n"), &out);
    assert_string_equal(out.data, "{\"a b\":[1,\"\\\" \"]}");
}

TEST(strings_survive_a_round_trip)
{
    struct span json = SPAN("\"a\\u0000\\n\\\"\\\\é🙂\\ud83d-\\ude42\"");
    AUTO_BUF struct buf text = {0}, again = {0};
    assert_true(scan_string(json, &text));
    emit_string(&again, buf_span(&text));
    assert_span_is(json, again.data);
    assert_null(scan_text(json));
}

TEST(emits_only_valid_text_and_numbers)
{
    AUTO_BUF struct buf out = {0};
    buf_append_char(&out, '{');
    emit_text_field(&out, "bad", "a\xff");
    emit_text_field(&out, "absent", NULL);
    emit_integer_field(&out, "least", INT64_MIN);
    emit_decimal_field(&out, "ms", 1.0504);
    emit_decimal_field(&out, "whole", -1.9999);
    buf_append_char(&out, '}');
    assert_string_equal(
        out.data, "{\"bad\":\"a\\ufffd\",\"least\":-9223372036854775808,\"ms\":1.05,\"whole\":-2}");
}

static void walk(struct span value, unsigned depth)
{
    AUTO_BUF struct buf text = {0};
    scan_string(value, &text);
    struct scan_cursor cursor = scan_enter(value);
    for (struct span item; depth < 8 && scan_next_item(&cursor, &item);) {
        assert_true(item.data > value.data && item.data + item.size <= value.data + value.size);
        walk(item, depth + 1);
    }
}

/* Each damaged copy has an allocation of its exact size, so that ASan sees any overrun. */
TEST(stays_in_bounds_on_damaged_input)
{
    static const char sound[] = "{\"a\\n\":[1.5e3, \"\\ud83d\\ude42\", {\"b\":null}],\"c\":\"é\"}";
    static const char damage[] = "\"\\{}[],: u0\n\xc3";
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        size_t size = round % 2 ? sizeof sound - 1 : 1 + (size_t)rand_r(&seed) % (sizeof sound - 1);
        AUTO_FREE char *json = memcpy(malloc(size), sound, size);
        size_t place = (size_t)rand_r(&seed) % size;
        json[place] = damage[(size_t)rand_r(&seed) % (sizeof damage - 1)];
        struct span span = {json, size};
        struct error error;
        AUTO_BUF struct buf compact = {0};
        walk(span, 0);
        scan_compact(span, &compact);
        if (scan_validate(span, 0, &error))
            assert_true(is_valid(compact.data, 0) && !strchr(compact.data, '\n'));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accepts_json),
        cmocka_unit_test(refuses_what_is_not_json),
        cmocka_unit_test(finds_a_repeated_key_however_it_is_spelt),
        cmocka_unit_test(bounds_the_depth),
        cmocka_unit_test(finds_members_as_they_were_written),
        cmocka_unit_test(compares_a_string_however_it_is_spelt),
        cmocka_unit_test(compacts_all_but_strings),
        cmocka_unit_test(strings_survive_a_round_trip),
        cmocka_unit_test(emits_only_valid_text_and_numbers),
        cmocka_unit_test(stays_in_bounds_on_damaged_input),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The table-driven reader of JSON objects. */
#include "base/members.h"

#include "unit.h"

enum color {
    RED,
    GREEN,
    BLUE
};

struct sample {
    char *name;
    struct buf bytes;
    struct texts tags, env;
    char *const *patterns;
    struct span any, list;
    size_t size;
    int64_t offset, ms;
    double ratio;
    enum color color;
    int port;
    bool on;
};

#define ROW(...) MEMBER_OF(struct sample, __VA_ARGS__)

static const struct member rows[] = {
    ROW("name", name, .required = true, .not_empty = true),
    ROW("bytes", bytes),
    ROW("tags", tags),
    ROW("env", env, .pairs = true),
    ROW("patterns", patterns, .not_empty = true),
    ROW("any", any, .keeps_null = true),
    ROW("list", list, .kind = SCAN_ARRAY),
    ROW("size", size, .min = 1, .max = 64),
    ROW("offset", offset, .min = INT64_MIN, .max = INT64_MAX),
    ROW("ms", ms, .truncates = true),
    ROW("ratio", ratio, .max = 1),
    ROW("color", color, .names = NAMES("red", "green", "blue")),
    MEMBER_OBJECT("listen", ROW("port", port), MEMBER_OBJECT("tls", ROW("on", on))),
    {0},
};

TEST(reads_each_type)
{
    struct sample sample = {.name = strdup("default")};
    struct error error;
    struct span json = SPAN(
        "{\"n\\u0061me\":\"a\",\"bytes\":\"x\\u0000y\",\"tags\":[\"\",\"t\"],\"env\":{\"K\":\"v\"},"
        "\"patterns\":[],\"any\":null,\"list\":[1],\"size\":6.4e1,\"offset\":-9007199254740993,"
        "\"ms\":2.9,\"ratio\":0.5,\"color\":\"blue\",\"listen\":{\"port\":80,\"tls\":{\"on\":true}}"
        "}");
    assert_true(members_read(json, rows, &sample, MEMBERS_STRICT, &error));
    assert_string_equal(sample.name, "a");
    assert_true(span_equals(buf_span(&sample.bytes), SPAN("x\0y")));
    assert_string_equal(sample.tags.items[1], "t");
    assert_string_equal(sample.env.items[0], "K");
    assert_string_equal(sample.env.items[1], "v");
    assert_null(sample.patterns[0]);
    assert_span_is(sample.any, "null");
    assert_span_is(sample.list, "[1]");
    assert_true(sample.size == 64 && sample.offset == -9007199254740993 && sample.ms == 2);
    assert_true(sample.ratio == 0.5 && sample.color == BLUE && sample.port == 80 && sample.on);
    members_free(rows, &sample);
    assert_null(sample.name);
}

TEST(names_the_fault)
{
    static const char *const cases[][2] = {
        {"[]", "it must be an object"},
        {"{\"name\":null}", "\"name\" is missing: it must be a string that is not empty"},
        {"{\"name\":\"\"}", "\"name\" must be a string that is not empty"},
        {"{\"name\":\"a\",\"name\":\"b\"}", "\"name\" is given twice"},
        {"{\"nmae\":1}", "unknown key \"nmae\"; did you mean \"name\"?"},
        {"{\"tags\":[\"a\\u0000\"]}", "\"tags\" must be an array of strings without NUL"},
        {"{\"env\":{\"K\":1}}", "\"env\" must be an object of strings without NUL"},
        {"{\"patterns\":[\"\"]}", "\"patterns\" must be an array of strings, none empty"},
        {"{\"list\":{}}", "\"list\" must be an array"},
        {"{\"size\":65}", "\"size\" must be a whole number from 1 to 64"},
        {"{\"size\":1.5}", "\"size\" must be a whole number from 1 to 64"},
        {"{\"ms\":-0.5}", "\"ms\" must be a number that is not negative"},
        {"{\"ratio\":\"1\"}", "\"ratio\" must be a number from 0 to 1"},
        {"{\"color\":0}", "\"color\" must be \"red\", \"green\" or \"blue\""},
        {"{\"listen\":{\"tls\":{\"on\":1}}}", "listen: tls: \"on\" must be true or false"},
        {"{\"listen\":{\"address\":1}}", "listen: unknown key \"address\"; the keys are port, tls"},
        {"{\"listen\":{\"port\":2147483648}}",
         "listen: \"port\" must be a whole number from 0 to 2147483647"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sample sample = {0};
        struct error error;
        assert_false(members_read(span_of(cases[i][0]), rows, &sample, MEMBERS_STRICT, &error));
        assert_string_equal(error.message, cases[i][1]);
        assert_int_equal(error.kind, ERROR_INVALID);
        members_free(rows, &sample);
    }
}

TEST(lenient_rules_skip_what_they_may)
{
    struct span json = SPAN("{\"other\":1,\"a\":null,\"b\":2,\"b\":3,\"c\":\"x\",\"d\":4}");
    int a = 7, b = 0, c = 9, d = 0;
    struct error error;
    assert_true(MEMBERS_READ(json, MEMBERS_LENIENT, &error, MEMBER("a", &a), MEMBER("b", &b)));
    assert_true(a == 7 && b == 2);
    assert_false(MEMBERS_READ(json, MEMBERS_LENIENT, &error, MEMBER("c", &c)));
    MEMBERS_PICK(json, MEMBER("c", &c), MEMBER("d", &d));
    assert_true(c == 9 && d == 4);
    MEMBERS_PICK(SPAN("[\"d\",5]"), MEMBER("d", &d));
    assert_int_equal(d, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_type),
        cmocka_unit_test(names_the_fault),
        cmocka_unit_test(lenient_rules_skip_what_they_may),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

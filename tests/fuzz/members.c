/* The reader of JSON objects, held against scan_member. The input is any bytes. */
#include "base/members.h"

#include "fuzz.h"

struct sample {
    char *name;
    struct buf bytes;
    struct texts env;
    char *const *tags;
    struct span any;
    int64_t size, offset;
    double ratio;
    int color;
    bool on;
};

#define ROW(...) MEMBER_OF(struct sample, __VA_ARGS__)

static const struct member rows[] = {
    ROW("name", name),
    ROW("bytes", bytes),
    ROW("env", env, .pairs = true),
    ROW("tags", tags, .not_empty = true),
    ROW("any", any, .keeps_null = true),
    ROW("size", size, .max = 64),
    ROW("offset", offset, .min = INT64_MIN, .max = INT64_MAX, .truncates = true),
    ROW("color", color, .names = NAMES("red", "green")),
    MEMBER_OBJECT("inner", ROW("ratio", ratio, .max = 1), ROW("on", on)),
    {0},
};

static bool read_and_check(struct span json, enum members_rule rule)
{
    struct sample sample = {0};
    struct error error;
    bool is_read = members_read(json, rows, &sample, rule, &error);
    REQUIRE(is_read || error.kind == ERROR_INVALID);
    REQUIRE(sample.size >= 0 && sample.size <= 64 && sample.ratio >= 0 && sample.ratio <= 1);
    REQUIRE(sample.env.count % 2 == 0);
    if (is_read && fuzz_is_json(json, 0)) {
        AUTO_FREE char *name = scan_text(scan_member(json, "name"));
        REQUIRE(!name == !sample.name && span_is(span_of(name), sample.name));
        REQUIRE(sample.any.data == scan_member(json, "any").data);
        REQUIRE(sample.color == scan_is(scan_member(json, "color"), "green"));
        REQUIRE(sample.on == scan_is_true(scan_member(scan_member(json, "inner"), "on")));
    }
    members_free(rows, &sample);
    return is_read;
}

FUZZ_TARGET(input)
{
    bool is_strict = read_and_check(input, MEMBERS_STRICT);
    REQUIRE(read_and_check(input, MEMBERS_LENIENT) || !is_strict);
    REQUIRE(read_and_check(input, MEMBERS_VALID));
}

/* The JSON scanner and emitter. The input is any bytes. */
#include "base/emit.h"
#include "base/utf8.h"
#include "fuzz.h"

/* Only bytes that nobody has validated can nest deeper. */
#define MAX_DEPTH (SCAN_MAX_DEPTH + 1)

static bool is_utf8(struct span text)
{
    uint32_t code_point;
    for (size_t size; text.size; text = span_after(text, size))
        if (!(size = utf8_decode(text, &code_point)) || utf8_is_surrogate(code_point))
            return false;
    return true;
}

static void check_emitted(struct span text, bool must_read_back)
{
    AUTO_BUF struct buf json = {0}, again = {0};
    emit_string(&json, text);
    REQUIRE(fuzz_is_json_line(buf_span(&json), 0) && is_utf8(buf_span(&json)));
    REQUIRE(scan_string(buf_span(&json), &again));
    REQUIRE(!must_read_back || span_equals(buf_span(&again), text));
}

static void check_scalar(struct span value, bool is_valid)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *copy = scan_text(value);
    int64_t integer;
    double number;
    bool is_string = scan_string(value, &text), is_integer = scan_integer(value, &integer);
    bool is_number = scan_number(value, &number), is_itself = scan_is(value, buf_text(&text));
    if (!is_valid)
        return;
    REQUIRE(is_string == (scan_kind(value) == SCAN_STRING));
    REQUIRE(!is_number || scan_kind(value) == SCAN_NUMBER);
    REQUIRE(!is_integer || !is_number || (double)integer == number);
    REQUIRE(!copy || (is_itself && span_is(buf_span(&text), copy)));
    if (is_string)
        check_emitted(buf_span(&text), true);
}

/* Visits every part, and writes the document again from them. */
static void rebuild(struct span value, bool is_valid, unsigned depth, struct buf *out)
{
    enum scan_kind kind = scan_kind(value);
    if ((kind != SCAN_ARRAY && kind != SCAN_OBJECT) || depth > MAX_DEPTH) {
        check_scalar(value, is_valid);
        scan_compact(value, out);
        return;
    }
    struct scan_cursor cursor = scan_enter(value);
    struct span key, part;
    buf_append_char(out, kind == SCAN_ARRAY ? '[' : '{');
    while (kind == SCAN_ARRAY ? scan_next_item(&cursor, &part)
                              : scan_next_member(&cursor, &key, &part)) {
        REQUIRE(fuzz_is_within(part, value));
        emit_item(out);
        if (kind == SCAN_OBJECT) {
            AUTO_FREE char *name = scan_text(key);
            REQUIRE(!is_valid || !name || scan_member(value, name).data);
            buf_append(out, key);
            buf_append_char(out, ':');
        }
        rebuild(part, is_valid, depth + 1, out);
    }
    buf_append_char(out, kind == SCAN_ARRAY ? ']' : '}');
}

/* Quadratic, and so an independent judge of the scanner's own table. */
static bool repeats_a_key(struct span value)
{
    struct scan_cursor cursor = scan_enter(value);
    struct span key, part, later_key, later_part;
    while (scan_kind(value) == SCAN_ARRAY && scan_next_item(&cursor, &part))
        if (repeats_a_key(part))
            return true;
    while (scan_kind(value) == SCAN_OBJECT && scan_next_member(&cursor, &key, &part)) {
        AUTO_BUF struct buf name = {0};
        scan_string(key, &name);
        for (struct scan_cursor later = cursor;
             scan_next_member(&later, &later_key, &later_part);) {
            AUTO_BUF struct buf later_name = {0};
            scan_string(later_key, &later_name);
            if (span_equals(buf_span(&name), buf_span(&later_name)))
                return true;
        }
        if (repeats_a_key(part))
            return true;
    }
    return false;
}

FUZZ_TARGET(input)
{
    size_t offset = 0;
    bool is_valid = !scan_find_fault(input, 0, &offset);
    REQUIRE(offset <= input.size);
    REQUIRE(is_valid == (fuzz_is_json(input, SCAN_ANY_BYTES) && is_utf8(input)));
    REQUIRE(fuzz_is_json(input, SCAN_UNIQUE_KEYS) == (is_valid && !repeats_a_key(input)));
    check_emitted(input, is_utf8(input));

    AUTO_BUF struct buf rebuilt = {0}, compact = {0};
    rebuild(input, is_valid, 0, &rebuilt);
    if (!is_valid)
        return;
    scan_compact(input, &compact);
    REQUIRE(fuzz_is_json_line(buf_span(&compact), 0));
    REQUIRE(span_equals(buf_span(&compact), buf_span(&rebuilt)));
}

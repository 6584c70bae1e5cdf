#include "base/cut.h"
#include "base/scan.h"
#include "service/approval_form.h"
#include "unit.h"

static uint32_t next_number(uint32_t *seed, uint32_t bound)
{
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 8) % bound;
}

static void append_string(struct buf *out, uint32_t *seed, uint32_t most)
{
    static const char *const pieces[] = {"a", "é", "🙂", "\\n", "\\\\", "\\u0001", "\\\""};
    buf_append_char(out, '"');
    for (uint32_t left = next_number(seed, most); left; left--)
        buf_append_text(out, pieces[next_number(seed, COUNT_OF(pieces))]);
    buf_append_char(out, '"');
}

static void append_value(struct buf *out, uint32_t *seed, unsigned depth)
{
    uint32_t kind = next_number(seed, depth < 4 ? 4 : 2);
    if (kind == 0) {
        buf_printf(out, "1%0*d", (int)next_number(seed, 200), 0);
    } else if (kind == 1) {
        append_string(out, seed, 300);
    } else {
        buf_append_char(out, kind == 2 ? '[' : '{');
        for (uint32_t left = next_number(seed, 12); left; left--) {
            if (kind == 3) {
                append_string(out, seed, 60);
                buf_append_char(out, ':');
            }
            append_value(out, seed, depth + 1);
            buf_append_text(out, left > 1 ? "," : "");
        }
        buf_append_char(out, kind == 2 ? ']' : '}');
    }
}

TEST(a_cut_value_is_valid_json_that_fits)
{
    for (uint32_t round = 0, seed = 1; round < 2000; round++) {
        struct error error;
        AUTO_BUF struct buf whole = {0}, cut = {0};
        append_value(&whole, &seed, 0);
        size_t room = CUT_LEAST_ROOM + next_number(&seed, round % 2 ? 100 : 8000);
        bool was_cut = cut_json(&cut, buf_span(&whole), room);
        assert_true(scan_validate(buf_span(&cut), 0, &error));
        assert_in_range(cut_length(buf_span(&cut), room), 1, room);
        assert_int_equal(was_cut, !span_equals(buf_span(&cut), buf_span(&whole)));
        assert_int_equal(was_cut, strstr(buf_text(&cut), "truncated") != NULL);
    }
}

static size_t calls_in(struct span state, const char *tenant)
{
    struct error error;
    struct approval_form_key key;
    struct approval_form form;
    assert_true(approval_form_key_make(&key, SPAN("secret"), tenant, &error));
    assert_true(approval_form_unseal(&form, &key, state));
    assert_string_equal(form.run_id, "run");
    return form.count;
}

TEST(a_state_that_is_altered_foreign_or_old_decides_nothing)
{
    struct error error;
    struct approval_form_key key;
    struct approval_form form = {"run", {2, 3}, 2};
    AUTO_BUF struct buf sealed = {0}, old = {0};
    assert_true(approval_form_key_make(&key, SPAN("secret"), "a", &error));
    approval_form_seal(&form, &key, 3600e3, &sealed);
    approval_form_seal(&form, &key, -1000, &old);

    assert_int_equal(calls_in(buf_span(&sealed), "a"), 2);
    assert_int_equal(calls_in(buf_span(&sealed), "b"), 0);
    assert_int_equal(calls_in(buf_span(&old), "a"), 0);
    sealed.data[sealed.size - 2] = '4';
    assert_int_equal(calls_in(buf_span(&sealed), "a"), 0);
    assert_false(approval_form_unseal(&form, &key, SPAN("short")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cut_value_is_valid_json_that_fits),
        cmocka_unit_test(a_state_that_is_altered_foreign_or_old_decides_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "config/config.h"

#include "base/nearest.h"
#include "unit.h"

static struct config *from_json(const char *json)
{
    struct error error;
    struct config *config = config_from_json(span_of(json), "/", &error);
    if (!config)
        fail_msg("%s", error.message);
    return config;
}

static void assert_redacts(const char *json, const char *text, const char *wanted)
{
    struct config *config = from_json(json);
    AUTO_BUF struct buf out = {0};
    config_redact(config, span_of(text), &out);
    assert_string_equal(buf_text(&out), wanted);
    config_free(config);
}

TEST(a_program_s_json_is_not_expanded)
{
    struct config *config = from_json(" {\"servers\": {\"s\": {\"command\": \"x\", "
                                      "\"args\": [\"${HOME}\", \"$${A}\"]}}, "
                                      "\"network\": {\"allow\": [\"${UNSET}\"]}}");
    assert_string_equal(config->servers[0].argv[1], "${HOME}");
    assert_string_equal(config->servers[0].argv[2], "$${A}");
    assert_string_equal(config->network, "{\"allow\":[\"${UNSET}\"]}");
    assert_null(config->tokens);
    config_free(config);
}

TEST(a_default_pool_number_gives_way)
{
    struct config *config = from_json("{\"pool\": {\"max\": 1}, \"store\": \"./runs.db\"}");
    assert_int_equal(config->pool.size, 1);
    assert_string_equal(config->store, "/runs.db");
    config_free(config);
    config = from_json("{\"pool\": {\"size\": 100}}");
    assert_int_equal(config->pool.max, 100);
    config_free(config);
}

TEST(secrets_are_found_wherever_they_stand)
{
    assert_redacts("{\"servers\": {\"s\": {\"url\": \"https://h/mcp?key=a%2Bbcd&v=2\", "
                   "\"headers\": {\"Authorization\": \"Bearer t0ken\"}}}}",
                   "t0ken a+bcd a%2Bbcd v=2 h/mcp", "[redacted] [redacted] [redacted] v=2 h/mcp");
    assert_redacts("{\"servers\": {\"s\": {\"command\": \"x\", \"env\": {\"LEVEL\": \"debug\", "
                   "\"X\": \"long \\\"one\\\"\"}, \"args\": [\"--api-key\", \"k-12\", \"plain\", "
                   "\"--password=pw34\", \"mysql://me:pw56@db\"]}}}",
                   "debug k-12 plain pw34 me:pw56 long \\\"one\\\"",
                   "debug [redacted] plain [redacted] me:[redacted] [redacted]");
    assert_redacts("{\"store\": \"postgres://u:pw78@db/x\", \"tokens\": [{\"token\": \"tk90\", "
                   "\"tenant\": \"team-alpha\"}], \"network\": {\"allow\": [{\"host\": "
                   "\"example.com\", \"headers\": {\"X-Id\": \"12345678\"}}]}}",
                   "pw78 tk90 team-alpha example.com 12345678",
                   "[redacted] [redacted] team-alpha example.com [redacted]");
}

TEST(overlapping_secrets_leave_nothing)
{
    assert_redacts("{\"tokens\": [{\"token\": \"abcdef\"}, {\"token\": \"defghi\"}]}",
                   "<abcdefghi>", "<[redacted]>");
}

TEST(only_a_near_name_is_suggested)
{
    const char *const names[] = {"timeoutMs", "busyMs", "maxOps", NULL};
    assert_string_equal(nearest_name(SPAN("timeout"), names), "timeoutMs");
    assert_string_equal(nearest_name(SPAN("MAX_OPS"), names), "maxOps");
    assert_null(nearest_name(SPAN("colour"), names));
    assert_int_equal(nearest_distance(SPAN("dney"), SPAN("deny")), 1);
}

TEST(a_list_of_words_matches_only_whole_words)
{
    const char *words = "allow deny denyAll a";
    assert_true(is_one_of(SPAN("allow"), words));
    assert_true(is_one_of(SPAN("denyAll"), words));
    assert_true(is_one_of(SPAN("a"), words));
    assert_false(is_one_of(SPAN("low"), words));
    assert_false(is_one_of(SPAN("den"), words));
    assert_false(is_one_of(SPAN("allow deny"), words));
    assert_false(is_one_of(SPAN("a\0"), words));
    assert_false(is_one_of(SPAN_NONE, words));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_s_json_is_not_expanded),
        cmocka_unit_test(a_default_pool_number_gives_way),
        cmocka_unit_test(secrets_are_found_wherever_they_stand),
        cmocka_unit_test(overlapping_secrets_leave_nothing),
        cmocka_unit_test(only_a_near_name_is_suggested),
        cmocka_unit_test(a_list_of_words_matches_only_whole_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

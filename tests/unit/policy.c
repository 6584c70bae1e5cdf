#include "unit.h"

#include "run/policy.h"
#include "run/provider.h"

#define PATTERNS(...) ((char *const *)(const char *[]){__VA_ARGS__, NULL})

static const struct provider server = {.name = "my-files", .ident = "my_files"};

static enum policy_rule judge(struct policy policy, unsigned flags)
{
    struct tool tool = {
        .name = (char[]){"write-file"}, .ident = (char[]){"write_file"}, .flags = flags};
    return policy_judge(&policy, &server, &tool);
}

TEST(deny_beats_require_which_beats_allow)
{
    char *const *all = PATTERNS("*");
    assert_int_equal(judge((struct policy){0}, 0), POLICY_FREE);
    assert_int_equal(judge((struct policy){0}, TOOL_GATED), POLICY_ASK);
    assert_int_equal(judge((struct policy){.allow = all}, TOOL_GATED), POLICY_FREE);
    assert_int_equal(judge((struct policy){.allow = all, .require = all}, 0), POLICY_ASK);
    assert_int_equal(judge((struct policy){.allow = all, .require = all, .deny = all}, 0),
                     POLICY_DENY);
}

TEST(a_pattern_may_use_either_spelling)
{
    static const char *const hits[] = {"my-files.write-file", "my_files.write_file",
                                       "my-files.write_*", "*.w*e", "**file*"};
    static const char *const misses[] = {"my-files", "my-files.write", "files.*", "my?files.*", ""};
    for (size_t i = 0; i < COUNT_OF(hits); i++) {
        assert_int_equal(judge((struct policy){.deny = PATTERNS(hits[i])}, 0), POLICY_DENY);
        assert_int_equal(judge((struct policy){.deny = PATTERNS(misses[i])}, 0), POLICY_FREE);
    }
}

TEST(a_pattern_may_use_either_normal_form)
{
    char forms[][16] = {"caf\u00e9", "cafe\u0301"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct tool tool = {.name = forms[i], .ident = forms[i]};
        struct policy policy = {.deny = PATTERNS(i ? "*.caf\u00e9" : "*.cafe\u0301")};
        assert_int_equal(policy_judge(&policy, &server, &tool), POLICY_DENY);
        policy.deny = PATTERNS("*.caf\u00e8");
        assert_int_equal(policy_judge(&policy, &server, &tool), POLICY_FREE);
    }
}

TEST(only_denies_and_hides_the_rest)
{
    assert_int_equal(judge((struct policy){.only = PATTERNS("my_files.read*")}, 0), POLICY_DENY);
    assert_int_equal(judge((struct policy){.only = PATTERNS("my_files.*")}, 0), POLICY_FREE);
    assert_false(policy_hides(&(struct policy){.only = PATTERNS("my_files.read")}, &server));
    assert_false(policy_hides(&(struct policy){.only = PATTERNS("my*")}, &server));
    assert_true(policy_hides(&(struct policy){.only = PATTERNS("my_files2.*", "mail.*")}, &server));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deny_beats_require_which_beats_allow),
        cmocka_unit_test(a_pattern_may_use_either_spelling),
        cmocka_unit_test(a_pattern_may_use_either_normal_form),
        cmocka_unit_test(only_denies_and_hides_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

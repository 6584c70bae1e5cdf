/* The address rule and the allow-list, as pure functions. Nothing here opens a socket. */
#include "unit.h"

#include <stdio.h>

#include "providers/network/policy.h"

static struct address address_of(const char *text)
{
    struct address address;
    assert_true(address_parse(span_of(text), &address));
    return address;
}

TEST(only_the_public_internet_is_unrestricted)
{
    static const struct {
        const char *restriction, *addresses;
    } kinds[] = {
        {"loopback", "127.0.0.1 127.255.255.254 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1"},
        {"private", "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.1 100.127.255.255 "
                    "fc00::1 fdff::1 fec0::1 ::ffff:a00:1 64:ff9b::192.168.0.1"},
        {"link-local", "169.254.0.1 169.254.255.255 fe80::1 febf::1 ::ffff:169.254.1.1"},
        {"reserved", "224.0.0.1 255.255.255.255 192.0.0.8 198.19.0.1 203.0.113.1 ff02::1 "
                     "2001:db8::1 2002:7f00:1::1 2001::1 ::127.0.0.1 64:ff9b:1::1 100::1"},
        {"public", "1.0.0.1 9.255.255.255 11.0.0.0 172.15.255.255 172.32.0.0 100.63.255.255 "
                   "100.128.0.0 169.253.0.1 192.169.0.1 223.255.255.255 2606:4700::1 2001:200::1 "
                   "::ffff:11.0.0.1 64:ff9b::11.0.0.1"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        AUTO_FREE char *list = strdup(kinds[i].addresses);
        for (char *rest = list, *text; (text = strsep(&rest, " "));) {
            const char *found = address_restriction(address_of(text));
            if (strcmp(found ? found : "public", kinds[i].restriction) != 0)
                fail_msg("%s is not %s", text, kinds[i].restriction);
        }
    }
}

static struct network_policy policy_of(const char *section)
{
    struct network_policy policy = {0};
    struct error error;
    assert_true(network_policy_read(&policy, span_of(section), &error));
    return policy;
}

static const struct network_rule *match(const struct network_policy *policy, bool secure,
                                        const char *host, unsigned port)
{
    struct destination destination = {.secure = secure, .port = port};
    snprintf(destination.host, sizeof destination.host, "%s", host);
    struct error error;
    return network_policy_match(policy, &destination, &error);
}

TEST(a_host_matches_whole_labels_and_its_own_port_and_scheme)
{
    struct network_policy policy = policy_of(
        "{\"allow\":[\"API.example.\",\"*.cdn.example\",\"https://tls.example\",\"[::1]:81\"]}");
    assert_non_null(match(&policy, false, "api.example", 8080));
    assert_non_null(match(&policy, true, "a.b.cdn.example", 443));
    assert_non_null(match(&policy, true, "tls.example", 443));
    assert_non_null(match(&policy, false, "[0:0::1]", 81));
    assert_null(match(&policy, true, "xapi.example", 443));
    assert_null(match(&policy, true, "api.example.other", 443));
    assert_null(match(&policy, true, "cdn.example", 443));
    assert_null(match(&policy, true, "xcdn.example", 443));
    assert_null(match(&policy, false, "tls.example", 443));
    assert_null(match(&policy, false, "[::1]", 82));
    network_policy_free(&policy);
}

TEST(headers_go_in_the_clear_only_where_the_entry_says_so)
{
    struct network_policy policy =
        policy_of("{\"allow\":[\"*\",{\"host\":\"a.example\",\"headers\":{\"K\":\"v\"}},"
                  "{\"host\":\"http://b.example\",\"headers\":{\"K\":\"v\"}}]}");
    assert_int_equal(match(&policy, true, "a.example", 443)->headers.count, 1);
    assert_null(match(&policy, false, "a.example", 80));
    assert_int_equal(match(&policy, false, "b.example", 80)->headers.count, 1);
    assert_int_equal(match(&policy, false, "c.example", 80)->headers.count, 0);
    network_policy_free(&policy);
}

TEST(a_restricted_address_must_be_listed_itself)
{
    struct network_policy policy =
        policy_of("{\"allow\":[\"*\",\"a.example\",\"127.0.0.1:81\",\"10.1.0.0/16\"]}");
    struct destination at_80 = {.host = "a.example", .port = 80};
    struct destination at_81 = {.host = "a.example", .port = 81};
    assert_true(network_policy_admits(&policy, &at_80, address_of("11.0.0.1")));
    assert_true(network_policy_admits(&policy, &at_80, address_of("10.1.255.1")));
    assert_true(network_policy_admits(&policy, &at_81, address_of("::ffff:127.0.0.1")));
    assert_false(network_policy_admits(&policy, &at_80, address_of("127.0.0.1")));
    assert_false(network_policy_admits(&policy, &at_81, address_of("127.0.0.2")));
    assert_false(network_policy_admits(&policy, &at_80, address_of("10.2.0.1")));
    assert_false(network_policy_admits(&policy, &at_80, address_of("169.254.0.1")));
    network_policy_free(&policy);
}

TEST(a_malformed_entry_is_refused)
{
    static const char *const entries[] = {
        "",    ":80", "a:",  "a:0", "a:65536",     "a:8x", "a/b",
        "a b", "u@a", "a*b", "*a",  "10.0.0.0/33", "[::1", "ftp://a",
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        struct network_policy policy = {0};
        struct error error;
        if (network_policy_allow(&policy, entries[i], &error))
            fail_msg("\"%s\" was accepted", entries[i]);
        network_policy_free(&policy);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_public_internet_is_unrestricted),
        cmocka_unit_test(a_host_matches_whole_labels_and_its_own_port_and_scheme),
        cmocka_unit_test(headers_go_in_the_clear_only_where_the_entry_says_so),
        cmocka_unit_test(a_restricted_address_must_be_listed_itself),
        cmocka_unit_test(a_malformed_entry_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

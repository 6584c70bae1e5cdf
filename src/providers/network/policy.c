#include "providers/network/policy.h"

#include <ctype.h>
#include <strings.h>

#include "base/members.h"
#include "config/credentials.h"
#include "http/client.h"

#define MAX_PORT 65535

static bool is_host_name(struct span name)
{
    if (span_starts_with(name, SPAN("*.")))
        name = span_after(name, 2);
    for (size_t i = 0; i < name.size; i++) {
        unsigned char byte = (unsigned char)name.data[i];
        if (byte >= 0x80 || !(isalnum(byte) || strchr("-_.", byte)))
            return false;
    }
    return name.size > 0 && name.data[0] != '.';
}

/* Takes ":PORT" off the end, unless that is part of an IPv6 address. */
static bool take_port(struct span *rest, unsigned *port)
{
    const char *colon = memrchr(rest->data, ':', rest->size);
    if (!colon || (colon != strchr(rest->data, ':') && colon[-1] != ']'))
        return true;
    char *end;
    unsigned long number = strtoul(colon + 1, &end, 10);
    *port = (unsigned)number;
    bool is_all_digits = isdigit((unsigned char)colon[1]) && end == rest->data + rest->size;
    *rest = span_between(rest->data, colon);
    return is_all_digits && number >= 1 && number <= MAX_PORT;
}

static bool parse_entry(struct network_rule *rule)
{
    struct span rest = span_of(rule->entry);
    if (span_starts_with(rest, SPAN("https://")))
        rule->scheme = SCHEME_HTTPS;
    else if (span_starts_with(rest, SPAN("http://")))
        rule->scheme = SCHEME_HTTP;
    if (rule->scheme != SCHEME_ANY)
        rest = span_of(strstr(rest.data, "://") + strlen("://"));
    rest.size -= rest.size && rest.data[rest.size - 1] == '/';
    if (!take_port(&rest, &rule->port))
        return false;
    if (address_parse_range(rest, &rule->range))
        return true;
    rest.size -= rest.size && rest.data[rest.size - 1] == '.';
    rule->name = rest;
    return span_is(rest, "*") || is_host_name(rest);
}

bool network_policy_allow(struct network_policy *policy, const char *entry, struct error *error)
{
    struct network_rule *rules = reallocarray(policy->rules, policy->count + 1, sizeof *rules);
    if (!rules)
        return error_no_memory(error);
    policy->rules = rules;
    struct network_rule rule = {.entry = strdup(entry)};
    if (!rule.entry)
        return error_no_memory(error);
    if (!parse_entry(&rule)) {
        free(rule.entry);
        return error_as(error, ERROR_INVALID,
                        "\"%.200s\" is not a host: write HOST or HOST:PORT, such as "
                        "api.example.com, *.example.com or 127.0.0.1:8080, without a path",
                        entry);
    }
    rules[policy->count++] = rule;
    return true;
}

/* Adds them to the policy's last rule. */
static bool add_headers(struct network_policy *policy, const struct texts *pairs,
                        struct error *error)
{
    struct network_rule *rule = &policy->rules[policy->count - 1];
    if (pairs->count && (span_is(rule->name, "*") || (!rule->name.data && rule->range.bits < 128)))
        return error_as(error, ERROR_INVALID, "%s is too wide to be sent headers", rule->entry);
    for (size_t i = 0; i + 1 < pairs->count; i += 2) {
        if (!http_is_token(span_of(pairs->items[i])) || strpbrk(pairs->items[i + 1], "\r\n"))
            return error_as(error, ERROR_INVALID, "the header \"%.80s\" is malformed",
                            pairs->items[i]);
        texts_printf(&rule->headers, "%s: %s", pairs->items[i], pairs->items[i + 1]);
    }
    for (size_t i = 0; i < rule->headers.count; i++)
        credentials_add_header(&policy->credentials, rule->headers.items[i]);
    return !(rule->headers.failed || policy->credentials.patterns.failed) || error_no_memory(error);
}

static bool read_entry(struct network_policy *policy, struct span json, struct error *error)
{
    AUTO_FREE char *host = scan_text(json);
    AUTO_TEXTS struct texts headers = {0};
    return (host ||
            MEMBERS_READ(json, MEMBERS_STRICT, error, MEMBER("host", &host, .required = true),
                         MEMBER("headers", &headers, .pairs = true))) &&
           network_policy_allow(policy, host, error) && add_headers(policy, &headers, error);
}

bool network_policy_read(struct network_policy *policy, struct span section, struct error *error)
{
    struct span allow = SPAN("[]"), entry;
    if (!MEMBERS_READ(section, MEMBERS_STRICT, error, MEMBER("allow", &allow, .kind = SCAN_ARRAY)))
        return false;
    for (struct scan_cursor at = scan_enter(allow); scan_next_item(&at, &entry);)
        if (!read_entry(policy, entry, error))
            return error_wrap(error, "allow");
    return true;
}

void network_policy_free(struct network_policy *policy)
{
    for (size_t i = 0; i < policy->count; i++) {
        free(policy->rules[i].entry);
        texts_free(&policy->rules[i].headers);
    }
    free(policy->rules);
    redactor_free(&policy->credentials);
    *policy = (struct network_policy){0};
}

static bool covers_service(const struct network_rule *rule, const struct destination *destination)
{
    return (rule->port == 0 || rule->port == destination->port) &&
           rule->scheme != (destination->secure ? SCHEME_HTTP : SCHEME_HTTPS);
}

static bool covers_host(const struct network_rule *rule, struct span host)
{
    struct address address;
    if (span_is(rule->name, "*"))
        return true;
    if (address_parse(host, &address))
        return !rule->name.data && address_is_in(address, rule->range);
    struct span name = rule->name;
    if (span_starts_with(name, SPAN("*")) && host.size >= name.size) {
        name = span_after(name, 1);
        host = span_after(host, host.size - name.size);
    }
    return name.data && name.size == host.size && strncasecmp(name.data, host.data, host.size) == 0;
}

/* A guest must not be able to have a secret sent in the clear by writing http for https. */
static bool may_carry_headers(const struct network_rule *rule,
                              const struct destination *destination)
{
    return destination->secure || rule->scheme == SCHEME_HTTP ||
           (rule->port && rule->port != 443) || !rule->name.data ||
           span_is(rule->name, "localhost");
}

const struct network_rule *network_policy_match(const struct network_policy *policy,
                                                const struct destination *destination,
                                                struct error *error)
{
    const struct network_rule *found = NULL;
    for (size_t i = 0; i < policy->count; i++) {
        const struct network_rule *rule = &policy->rules[i];
        if (covers_service(rule, destination) && covers_host(rule, span_of(destination->host)) &&
            (!found || (rule->headers.count && !found->headers.count)))
            found = rule;
    }
    if (!found)
        error_set(error, "network access to %s:%u is not allowed: the host is not in network.allow",
                  destination->host, destination->port);
    else if (found->headers.count && !may_carry_headers(found, destination))
        error_set(error, "plain http to %s is not allowed: use https", destination->host);
    else
        return found;
    return NULL;
}

bool network_policy_admits(const struct network_policy *policy,
                           const struct destination *destination, struct address address)
{
    for (size_t i = 0; i < policy->count; i++) {
        const struct network_rule *rule = &policy->rules[i];
        if (!rule->name.data && covers_service(rule, destination) &&
            address_is_in(address, rule->range))
            return true;
    }
    return address_restriction(address) == NULL;
}

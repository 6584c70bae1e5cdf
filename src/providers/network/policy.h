/* Which hosts a guest may reach, and which headers are added. outbound.h enforces it. */
#pragma once

#include "base/error.h"
#include "base/redactor.h"
#include "http/address.h"

/* Where a request is headed. */
struct destination {
    bool secure;
    char host[256]; /* in lower case, without a final dot; an IPv6 address has its brackets */
    unsigned port;
};

struct network_rule {
    char *entry;          /* as it was written */
    struct texts headers; /* "Name: value" */
    enum {
        SCHEME_ANY,
        SCHEME_HTTP,
        SCHEME_HTTPS
    } scheme;
    unsigned port;    /* 0 for any */
    struct span name; /* in `entry`: a name, "*.name" or "*"; absent for addresses */
    struct address_range range;
};

/* `{0}` allows nothing. */
struct network_policy {
    struct network_rule *rules;
    size_t count;
    struct redactor credentials; /* those in the rules' headers */
};

/* Adds the rules of a config's `network` section, which may be absent. */
MUST_USE bool network_policy_read(struct network_policy *policy, struct span section,
                                  struct error *error);
/* Adds `[http[s]://]HOST[:PORT]`. HOST is a name, `*.name`, `*`, an address or a range. */
MUST_USE bool network_policy_allow(struct network_policy *policy, const char *entry,
                                   struct error *error);
void network_policy_free(struct network_policy *policy);

/* The rule that lets a request go there: the first with headers, or else the first. Or NULL. */
const struct network_rule *network_policy_match(const struct network_policy *policy,
                                                const struct destination *destination,
                                                struct error *error);
/* Whether the address that its host resolves to is public, or else is listed itself. */
bool network_policy_admits(const struct network_policy *policy,
                           const struct destination *destination, struct address address);

/* Which functions a run may call, and which of them a person must approve. */
#pragma once

#include "catalog/catalog.h"

struct provider;

/* Each list ends with NULL, or is NULL. In a pattern like `issues.create_*`, only * is special. */
struct policy {
    char *const *require;
    char *const *allow;
    char *const *deny;
    /* If not NULL, all else is denied, except client-side functions and inert providers. */
    char *const *only;
    const struct policy *also; /* if not NULL it holds too, and the stricter of the two wins */
};

enum policy_rule {
    POLICY_FREE,
    POLICY_ASK,
    POLICY_DENY, /* neither listed nor callable */
};

/* A pattern may use the provider's names or the guest's identifiers, in any normal form. */
enum policy_rule policy_judge(const struct policy *policy, const struct provider *provider,
                              const struct tool *tool);
/* Whether one of the patterns, which may be NULL, matches the function in the same way. */
bool policy_matches(char *const *patterns, const struct provider *provider,
                    const struct tool *tool);
/* For a gated function: whether every run must ask, so that no lasting grant covers it. */
bool policy_requires(const struct policy *policy, const struct provider *provider,
                     const struct tool *tool);
/* Whether `only` leaves the namespace out, so that a run does not even learn its name. */
bool policy_hides(const struct policy *policy, const struct provider *provider);

#include "run/policy.h"

#include <uninorm.h>

#include "run/provider.h"

/* The text `space.function`, or `space` alone, without the need to allocate it. */
struct full_name {
    struct span space, function;
};

static size_t name_size(const struct full_name *name)
{
    return name->space.size + (name->function.size ? 1 + name->function.size : 0);
}

static bool name_has(const struct full_name *name, size_t index, char letter)
{
    if (index < name->space.size)
        return name->space.data[index] == letter;
    if (index == name->space.size)
        return letter == '.';
    return name->function.data[index - name->space.size - 1] == letter;
}

static bool matches(const char *pattern, const struct full_name *name)
{
    const char *after_star = NULL;
    size_t star_reach = 0;
    for (size_t index = 0; index < name_size(name);) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_reach = index;
        } else if (*pattern && name_has(name, index, *pattern)) {
            pattern++;
            index++;
        } else if (after_star) {
            pattern = after_star;
            index = ++star_reach;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

static bool is_ascii(struct span text)
{
    for (size_t at = 0; at < text.size; at++)
        if ((unsigned char)text.data[at] >= 0x80)
            return false;
    return true;
}

/* In Unicode's form NFC, for the caller to free. The NUL passes through like any character. */
static char *composed(const char *text)
{
    size_t size = 0;
    return (char *)u8_normalize(UNINORM_NFC, (const uint8_t *)text, strlen(text) + 1, NULL, &size);
}

/* What a list of patterns does to a tool that it matches. */
enum pattern_effect {
    RESTRICTS,
    PERMITS,
    PERMITS_BY_NAME, /* only a pattern without a star counts */
};

/* An é is one character or two, and nobody who writes a pattern can see which. */
static bool matches_in_any_form(const char *pattern, const char *space, const char *function,
                                enum pattern_effect effect)
{
    struct full_name name = {span_of(space), span_of(function)};
    if (effect == PERMITS_BY_NAME && strchr(pattern, '*'))
        return false;
    if (matches(pattern, &name))
        return true;
    if (is_ascii(name.space) && is_ascii(name.function))
        return false;
    AUTO_FREE char *nfc_pattern = composed(pattern);
    AUTO_FREE char *nfc_space = composed(space);
    AUTO_FREE char *nfc_function = composed(function);
    if (!nfc_pattern || !nfc_space || !nfc_function)
        return effect == RESTRICTS;
    return matches(nfc_pattern, &(struct full_name){span_of(nfc_space), span_of(nfc_function)});
}

static bool any_matches(char *const *patterns, const struct provider *provider,
                        const struct tool *tool, enum pattern_effect effect)
{
    /* A program spells a built-in function without its server, and so may a restriction. */
    bool matches_alone = tool->flags & TOOL_BUILT_IN && effect == RESTRICTS;
    for (; patterns && *patterns; patterns++) {
        if (matches_alone && span_starts_with(span_of(*patterns), SPAN("hutch.")) &&
            matches_in_any_form(*patterns, tool->name, "", effect))
            return true;
        for (unsigned spelling = 0; spelling < 4; spelling++)
            if (matches_in_any_form(*patterns, spelling & 1 ? provider->ident : provider->name,
                                    spelling & 2 ? tool->ident : tool->name, effect))
                return true;
    }
    return false;
}

bool policy_matches(char *const *patterns, const struct provider *provider, const struct tool *tool)
{
    return any_matches(patterns, provider, tool, PERMITS);
}

/*
 * A token's `only` does not restrict the functions that its client carries out itself. A namespace
 * has either only such functions or none, so its first tool tells.
 */
static bool is_subject_to_only(const struct provider *provider)
{
    const struct catalog *catalog = provider->catalog;
    return !provider->is_inert && !(catalog && catalog_count(catalog) &&
                                    catalog_tool(catalog, 0)->flags & TOOL_CLIENT_SIDE);
}

static enum policy_rule judge_alone(const struct policy *policy, const struct provider *provider,
                                    const struct tool *tool)
{
    bool limited = policy->only && is_subject_to_only(provider);
    if (any_matches(policy->deny, provider, tool, RESTRICTS) ||
        (limited && !any_matches(policy->only, provider, tool, PERMITS)))
        return POLICY_DENY;
    if (any_matches(policy->require, provider, tool, RESTRICTS))
        return POLICY_ASK;
    if (!(tool->flags & TOOL_GATED))
        return POLICY_FREE;
    enum pattern_effect effect = tool->flags & TOOL_INTERACTIVE ? PERMITS_BY_NAME : PERMITS;
    return any_matches(policy->allow, provider, tool, effect) ? POLICY_FREE : POLICY_ASK;
}

bool policy_requires(const struct policy *policy, const struct provider *provider,
                     const struct tool *tool)
{
    for (; policy; policy = policy->also)
        if (any_matches(policy->require, provider, tool, RESTRICTS))
            return true;
    return tool->flags & TOOL_INTERACTIVE;
}

enum policy_rule policy_judge(const struct policy *policy, const struct provider *provider,
                              const struct tool *tool)
{
    enum policy_rule strictest = POLICY_FREE;
    for (; policy; policy = policy->also) {
        enum policy_rule rule = judge_alone(policy, provider, tool);
        strictest = rule > strictest ? rule : strictest;
    }
    return strictest;
}

/* Whether the pattern may match a function of the namespace, by its text before the first star. */
static bool may_reach(const char *pattern, struct span space)
{
    struct span fixed = {pattern, strcspn(pattern, "*")};
    if (span_starts_with(fixed, space))
        return fixed.size == space.size || pattern[space.size] == '.';
    return pattern[fixed.size] == '*' && span_starts_with(space, fixed);
}

bool policy_hides(const struct policy *policy, const struct provider *provider)
{
    if (policy->also && policy_hides(policy->also, provider))
        return true;
    if (!policy->only || !is_subject_to_only(provider))
        return false;
    for (char *const *pattern = policy->only; *pattern; pattern++)
        if (may_reach(*pattern, span_of(provider->name)) ||
            may_reach(*pattern, span_of(provider->ident)))
            return false;
    return true;
}

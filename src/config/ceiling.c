#include "config/ceiling.h"

static bool has_pattern(char *const *patterns, const char *pattern)
{
    for (; *patterns; patterns++)
        if (strcmp(*patterns, pattern) == 0)
            return true;
    return false;
}

/* For `deny` and `require`: puts back the patterns that were removed. */
static bool restore_patterns(char *const **patterns, char *const *ceiling, bool *was_cut)
{
    struct texts all = texts_adopt(*patterns);
    for (; *ceiling; ceiling++) {
        if (has_pattern(all.items, *ceiling))
            continue;
        texts_add(&all, span_of(*ceiling));
        *was_cut = true;
    }
    return (*patterns = texts_release(&all)) != NULL;
}

/* For `allow`: drops the patterns that were added. */
static bool drop_new_patterns(char *const **patterns, char *const *ceiling, bool *was_cut)
{
    AUTO_TEXTS struct texts asked = texts_adopt(*patterns), kept = {0};
    for (size_t i = 0; i < asked.count; i++)
        if (has_pattern(ceiling, asked.items[i]))
            texts_add(&kept, span_of(asked.items[i]));
    *was_cut |= kept.count < asked.count;
    return (*patterns = texts_release(&kept)) != NULL;
}

static void drop_new_servers(struct config *config, const struct config *ceiling, bool *was_cut)
{
    size_t kept = 0;
    for (size_t i = 0; i < config->server_count; i++) {
        struct server_config *server = &config->servers[i];
        const struct server_config *old = config_find_server(ceiling, server->name);
        if (old && server_config_equals(old, server))
            config->servers[kept++] = *server;
        else
            server_config_free(server);
    }
    *was_cut |= kept < config->server_count;
    config->server_count = kept;
}

/* Only its provider can read such a section, so any change but its removal is taken back. */
static bool restore_section(char **section, const char *ceiling, bool *was_cut)
{
    if (!*section || span_is(span_of(*section), ceiling))
        return true;
    *was_cut = true;
    free(*section);
    *section = ceiling ? strdup(ceiling) : NULL;
    return *section || !ceiling;
}

bool config_lower_to(struct config *config, const struct config *ceiling, bool *was_cut)
{
    struct caps asked = config->caps;
    caps_lower_to(&config->caps, &ceiling->caps);
    *was_cut = memcmp(&asked, &config->caps, sizeof asked) != 0;
    drop_new_servers(config, ceiling, was_cut);
    struct policy *policy = &config->policy;
    return restore_patterns(&policy->deny, ceiling->policy.deny, was_cut) &&
           restore_patterns(&policy->require, ceiling->policy.require, was_cut) &&
           drop_new_patterns(&policy->allow, ceiling->policy.allow, was_cut) &&
           restore_section(&config->network, ceiling->network, was_cut) &&
           restore_section(&config->workspace, ceiling->workspace, was_cut) &&
           restore_section(&config->modules, ceiling->modules, was_cut) &&
           restore_section(&config->packages, ceiling->packages, was_cut);
}

#include "config/settings.h"

#include "base/members.h"
#include "base/nearest.h"
#include "config/jsonc.h"

#define MAX_WORKERS 4096
#define MAX_QUEUE 1000000
#define MAX_RETENTION_DAYS 36500

static bool read_caps(struct config *config, struct span json, struct error *error)
{
    AUTO_FREE const char **keys = calloc(cap_count + 1, sizeof *keys);
    if (!keys)
        return error_no_memory(error);
    for (size_t i = 0; i < cap_count; i++)
        keys[i] = cap_table[i].key;
    return members_check_keys(json, keys, error) && caps_read(&config->caps, json, error);
}

static bool read_approval(struct config *config, struct span json, struct error *error)
{
    struct policy *policy = &config->policy;
    return MEMBERS_READ(json, MEMBERS_STRICT, error,
                        MEMBER("require", &policy->require, .not_empty = true),
                        MEMBER("allow", &policy->allow, .not_empty = true),
                        MEMBER("deny", &policy->deny, .not_empty = true));
}

static bool read_direct(struct config *config, struct span json, struct error *error)
{
    AUTO_BUF struct buf object = {0};
    buf_printf(&object, "{\"direct\":%.*s}", SPAN_ARGS(json));
    if (object.failed)
        return error_no_memory(error);
    return !json.data || MEMBERS_READ(buf_span(&object), MEMBERS_STRICT, error,
                                      MEMBER("direct", &config->direct, .not_empty = true));
}

static bool read_pool(struct config *config, struct span json, struct error *error)
{
    struct pool_options *pool = &config->pool;
    if (!MEMBERS_READ(json, MEMBERS_STRICT, error, MEMBER("size", &pool->size, .max = MAX_WORKERS),
                      MEMBER("max", &pool->max, .min = 1, .max = MAX_WORKERS),
                      MEMBER("queue", &pool->queue, .max = MAX_QUEUE),
                      MEMBER("tenantMemoryMb", &config->tenant_memory_mb, .min = 1, .max = MIB),
                      MEMBER("sessionIdleMs", &pool->session_idle_ms, .max = INT32_MAX),
                      MEMBER("isolation", &pool->resets, .names = NAMES("destroy", "reset"))))
        return false;
    if (pool->size <= pool->max)
        return true;

    /* If only one of the two is given, the other's default moves to meet it. */
    if (!jsonc_member(json, "max").data)
        pool->max = pool->size;
    else if (!jsonc_member(json, "size").data)
        pool->size = pool->max;
    else
        return error_as(error, ERROR_INVALID, "\"size\" must not be more than \"max\"");
    return true;
}

static bool read_store_location(struct config *config, struct span json, struct error *error)
{
    if (!json.data)
        return true;
    AUTO_FREE char *text = scan_text(json);
    bool is_postgres = span_starts_with(span_of(text), SPAN("postgres://")) ||
                       span_starts_with(span_of(text), SPAN("postgresql://"));
    if (!text || !*text || (!is_postgres && strstr(text, "://")))
        return error_as(error, ERROR_INVALID, "it must be a file's path or a postgres:// URL");
    config->store = is_postgres ? strdup(text) : config_resolve_path(config, text);
    return config->store || error_no_memory(error);
}

static bool read_store(struct config *config, struct span json, struct error *error)
{
    if (scan_kind(json) != SCAN_OBJECT)
        return read_store_location(config, json, error);
    struct span location = SPAN_NONE;
    double days = -1;
    if (!MEMBERS_READ(json, MEMBERS_STRICT, error, MEMBER("location", &location),
                      MEMBER("retentionDays", &days, .max = MAX_RETENTION_DAYS)))
        return false;
    if (days == 0)
        return error_as(error, ERROR_INVALID, "\"retentionDays\" must be above 0");
    config->retention_days = days > 0 ? days : 0;
    return read_store_location(config, location, error);
}

static bool read_time_zone(struct config *config, struct span json, struct error *error)
{
    AUTO_FREE char *name = scan_text(json);
    return !json.data || regional_set_time_zone(&config->regional, name ? name : "", error);
}

static bool read_locale(struct config *config, struct span json, struct error *error)
{
    AUTO_FREE char *tag = scan_text(json);
    return !json.data || regional_set_locale(&config->regional, tag ? tag : "", error);
}

static const struct section {
    const char *key;
    bool (*read)(struct config *config, struct span json, struct error *error);
    size_t kept_at; /* without `read`: the member that keeps the JSON for its own reader; or 0 */
} sections[] = {
    {"caps", read_caps},
    {"approval", read_approval},
    {"direct", read_direct},
    {"pool", read_pool},
    {"store", read_store},
    {"timeZone", read_time_zone},
    {"locale", read_locale},
    {"apis"}, /* read with the servers, since a fault in one entry spares the others */
    {"network", NULL, offsetof(struct config, network)},
    {"workspace", NULL, offsetof(struct config, workspace)},
    {"modules", NULL, offsetof(struct config, modules)},
    {"packages", NULL, offsetof(struct config, packages)},
    {"tokens", NULL, offsetof(struct config, tokens)},
    {"http", NULL, offsetof(struct config, http)},
};

const char *settings_key(size_t index)
{
    return index < COUNT_OF(sections) ? sections[index].key : NULL;
}

bool settings_has_key(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (strcmp(key, sections[i].key) == 0)
            return true;
    return false;
}

static bool read_section(struct config *config, const struct section *section, struct span json,
                         const struct variables *variables, struct error *error)
{
    AUTO_BUF struct buf expanded = {0};
    if (!section->read && !section->kept_at)
        return true;
    if (json.data && !variables_expand_json(variables, json, &expanded, error))
        return false;
    if (section->read)
        return section->read(config, json.data ? buf_span(&expanded) : SPAN_NONE, error);
    if (json.data)
        *(char **)(void *)((char *)config + section->kept_at) = buf_take(&expanded);
    return true;
}

static bool check_spelling(const char *name, const char *key, struct error *error)
{
    /* Codex has "apps". */
    if (strcmp(name, key) == 0 || strcmp(name, "apps") == 0 ||
        nearest_distance(span_of(name), span_of(key)) > 1)
        return true;
    return error_as(error, ERROR_INVALID, "unknown key \"%s\"; did you mean \"%s\"?", name, key);
}

/* Other clients' keys are ignored, but an "aproval" or a second "approval" would lose rules. */
static bool check_top_key(struct span root, const char *name, struct span value,
                          struct error *error)
{
    /* A bare map of servers may well have one called "tools" or "https". */
    bool is_server = jsonc_member(value, "command").data || jsonc_member(value, "url").data;
    for (size_t i = 0; i < COUNT_OF(sections) && !is_server; i++) {
        if (!check_spelling(name, sections[i].key, error))
            return false;
        if (strcmp(name, sections[i].key) == 0 && scan_member(root, name).data != value.data)
            return error_as(error, ERROR_INVALID, "\"%s\" is given twice", name);
    }
    return scan_kind(value) != SCAN_OBJECT || strcmp(name, "mcp_servers") == 0 ||
           check_spelling(name, "mcpServers", error);
}

bool settings_read(struct config *config, struct span root, const struct variables *variables,
                   struct error *error)
{
    struct span key, value;
    for (struct scan_cursor cursor = scan_enter(root); scan_next_member(&cursor, &key, &value);) {
        AUTO_FREE char *name = scan_text(key);
        if (name && !check_top_key(root, name, value, error))
            return false;
    }
    for (const struct section *section = sections; section < sections + COUNT_OF(sections);
         section++)
        if (!read_section(config, section, jsonc_member(root, section->key), variables, error))
            return error_wrap(error, "%s", section->key);
    return true;
}

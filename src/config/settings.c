#include "config/settings.h"

#include "base/emit.h"
#include "base/members.h"
#include "base/nearest.h"
#include "config/jsonc.h"
#include "config/variables.h"

#define MAX_WORKERS 4096
#define MAX_QUEUE 1000000
#define MAX_RETENTION_DAYS 36500

const char *const settings_keys[] = {
    "caps",    "approval",  "direct",  "pool",     "store",  "timeZone", "locale", "apis",
    "network", "workspace", "modules", "packages", "tokens", "http",     NULL,
};

bool settings_has_key(const char *key)
{
    for (const char *const *known = settings_keys; *known; known++)
        if (strcmp(key, *known) == 0)
            return true;
    return false;
}

static bool read_caps(struct config *config, struct span json, struct error *error)
{
    AUTO_FREE const char **keys = calloc(cap_count + 1, sizeof *keys);
    if (!keys)
        return error_no_memory(error);
    for (size_t i = 0; i < cap_count; i++)
        keys[i] = cap_table[i].key;
    return members_check_keys(json, keys, error) && caps_read(&config->caps, json, error);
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

/* The section is a location, or an object that has one. */
static bool read_store(struct config *config, struct span json, struct error *error)
{
    struct span location = scan_kind(json) == SCAN_OBJECT ? SPAN_NONE : json;
    double days = -1;
    if (!location.data && !MEMBERS_READ(json, MEMBERS_STRICT, error, MEMBER("location", &location),
                                        MEMBER("retentionDays", &days, .max = MAX_RETENTION_DAYS)))
        return false;
    if (days == 0)
        return error_as(error, ERROR_INVALID, "\"retentionDays\" must be above 0");
    config->retention_days = days > 0 ? days : 0;
    if (!location.data)
        return true;

    AUTO_FREE char *text = scan_text(location);
    bool is_postgres = span_starts_with(span_of(text), SPAN("postgres://")) ||
                       span_starts_with(span_of(text), SPAN("postgresql://"));
    if (!text || !*text || (!is_postgres && strstr(text, "://")))
        return error_as(error, ERROR_INVALID, "it must be a file's path or a postgres:// URL");
    config->store = is_postgres ? strdup(text) : config_resolve_path(config, text);
    return config->store || error_no_memory(error);
}

/* `sections` is an object with nothing but hutch's sections, their variables expanded. */
static bool read_sections(struct config *config, struct span sections, struct error *error)
{
    struct policy *policy = &config->policy;
    struct span caps = SPAN_NONE, pool = SPAN_NONE, store = SPAN_NONE, elsewhere;
    if (!MEMBERS_READ(
            sections, MEMBERS_STRICT, error, MEMBER("caps", &caps),
            MEMBER_OBJECT("approval", MEMBER("require", &policy->require, .not_empty = true),
                          MEMBER("allow", &policy->allow, .not_empty = true),
                          MEMBER("deny", &policy->deny, .not_empty = true)),
            MEMBER("direct", &config->direct, .not_empty = true), MEMBER("pool", &pool),
            MEMBER("store", &store), MEMBER("timeZone", &elsewhere), MEMBER("locale", &elsewhere),
            MEMBER("apis", &elsewhere), MEMBER("network", &config->network, .as_json = true),
            MEMBER("workspace", &config->workspace, .as_json = true),
            MEMBER("modules", &config->modules, .as_json = true),
            MEMBER("packages", &config->packages, .as_json = true),
            MEMBER("tokens", &config->tokens, .as_json = true),
            MEMBER("http", &config->http, .as_json = true)))
        return false;
    return (read_caps(config, caps, error) || error_wrap(error, "caps")) &&
           (read_pool(config, pool, error) || error_wrap(error, "pool")) &&
           (read_store(config, store, error) || error_wrap(error, "store")) &&
           regional_read(&config->regional, sections, error);
}

static bool check_spelling(const char *name, const char *key, struct error *error)
{
    return nearest_distance(span_of(name), span_of(key)) > 1 ||
           error_as(error, ERROR_INVALID, "unknown key \"%s\"; did you mean \"%s\"?", name, key);
}

/* Other clients' keys are ignored, but to ignore an "aproval" would lose its rules. */
static bool check_other_key(const char *name, struct span value, struct error *error)
{
    /* Codex has "apps" and "mcp_servers". */
    if (is_one_of(span_of(name), "mcpServers mcp_servers apps"))
        return true;
    /* A bare map of servers may well have one called "https". */
    bool is_server = jsonc_member(value, "command").data || jsonc_member(value, "url").data;
    for (const char *const *key = settings_keys; *key && !is_server; key++)
        if (!check_spelling(name, *key, error))
            return false;
    return scan_kind(value) != SCAN_OBJECT || check_spelling(name, "mcpServers", error);
}

static bool expand_section(struct config *config, const char *name, struct span value,
                           struct buf *sections, struct error *error)
{
    /* APIs are expanded one by one, as servers are, so that a fault in one spares the others. */
    struct span json = strcmp(name, "apis") == 0 ? SPAN("null") : value;
    emit_key(sections, name);
    return variables_expand_json(config, json, sections, error) || error_wrap(error, "%s", name);
}

bool settings_read(struct config *config, struct span root, struct error *error)
{
    AUTO_BUF struct buf sections = {0};
    struct span key, value;
    buf_append_char(&sections, '{');
    for (struct scan_cursor cursor = scan_enter(root); scan_next_member(&cursor, &key, &value);) {
        AUTO_BUF struct buf text = {0};
        scan_string(key, &text);
        sections.failed |= text.failed;
        const char *name = buf_text(&text);
        if (settings_has_key(name) ? !expand_section(config, name, value, &sections, error)
                                   : !check_other_key(name, value, error))
            return false;
    }
    buf_append_char(&sections, '}');
    return sections.failed ? error_no_memory(error)
                           : read_sections(config, buf_span(&sections), error);
}

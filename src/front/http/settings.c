#include "front/http/settings.h"

#include "base/fields.h"
#include "config/section.h"

#define HOUR_MS 3600000

void grant_digest(uint8_t digest[static SHA256_DIGEST_SIZE], struct span token)
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, token.size, (const uint8_t *)token.data);
    sha256_digest(&hash, SHA256_DIGEST_SIZE, digest);
}

struct grant *http_settings_add_grant(struct http_settings *settings, const char *name)
{
    struct grant *grants =
        reallocarray(settings->grants, settings->grant_count + 1, sizeof *grants);
    if (!grants)
        return NULL;
    settings->grants = grants;
    struct grant *grant = &grants[settings->grant_count++];
    *grant = (struct grant){.name = strdup(name)};
    return grant->name ? grant : NULL;
}

static bool check_token(const char *token, struct error *error)
{
    if (!token)
        return error_as(error, ERROR_INVALID, "\"token\" is missing");
    for (const char *at = token; *at; at++)
        if (*at <= ' ' || *at > '~')
            return error_as(error, ERROR_INVALID, "\"token\" must be ASCII, without spaces");
    return true;
}

static bool read_rights(struct grant *grant, struct span json, struct error *error)
{
    struct span approve = scan_member(json, "approve");
    if (scan_kind(approve) > SCAN_BOOLEAN)
        return error_as(error, ERROR_INVALID, "\"approve\" must be true or false");
    grant->may_approve = scan_is_true(approve);

    AUTO_TEXTS struct texts tools = {0};
    if (!section_text(json, "tenant", &grant->tenant, error) ||
        !section_texts(json, "tools", &tools, error))
        return false;
    if (!grant->tenant)
        return error_as(error, ERROR_INVALID, "\"tenant\" is missing");
    return scan_kind(scan_member(json, "tools")) <= SCAN_NULL ||
           (grant->tools = texts_release(&tools)) || error_no_memory(error);
}

static bool read_grant(struct http_settings *settings, struct span json, const char *place,
                       struct error *error)
{
    static const char *const keys[] = {"token", "tenant", "approve", "tools", "name", NULL};
    AUTO_FREE char *token = NULL;
    AUTO_FREE char *name = NULL;
    if (!section_check_keys(json, keys, error) || !section_text(json, "token", &token, error) ||
        !check_token(token, error) || !section_text(json, "name", &name, error))
        return false;
    struct grant *grant = http_settings_add_grant(settings, name ? name : place);
    if (!grant)
        return error_no_memory(error);
    grant_digest(grant->digest, span_of(token));
    for (const struct grant *other = settings->grants; other < grant; other++)
        if (memcmp(other->digest, grant->digest, sizeof grant->digest) == 0)
            return error_as(error, ERROR_INVALID, "%s has the same token", other->name);
    return read_rights(grant, json, error);
}

static bool read_tokens(struct http_settings *settings, struct span json, struct error *error)
{
    if (scan_kind(json) != SCAN_ARRAY && scan_kind(json) > SCAN_NULL)
        return error_as(error, ERROR_INVALID, "tokens: it must be an array");
    struct span item;
    for (struct scan_cursor cursor = scan_enter(json); scan_next_item(&cursor, &item);) {
        AUTO_BUF struct buf place = {0};
        buf_printf(&place, "tokens[%zu]", settings->grant_count);
        if (!read_grant(settings, item, buf_text(&place), error))
            return error_wrap(error, "%s", buf_text(&place));
    }
    return true;
}

/* An entry that could never match would look like a working one. */
static bool check_places(const struct http_settings *settings, struct error *error)
{
    for (size_t i = 0; i < settings->hosts.count; i++)
        if (strpbrk(settings->hosts.items[i], ":/*"))
            return error_as(error, ERROR_INVALID,
                            "each of \"hosts\" must be a name alone, such as hutch.example.com");
    for (size_t i = 0; i < settings->origins.count; i++) {
        const char *scheme_end = strstr(settings->origins.items[i], "://");
        if (!scheme_end || strpbrk(scheme_end + strlen("://"), "/*"))
            return error_as(
                error, ERROR_INVALID,
                "each of \"origins\" must be like https://app.example.com, with no path");
    }
    return true;
}

static bool read_audit(struct http_settings *settings, const struct config *config,
                       struct span json, struct error *error)
{
    AUTO_FREE char *given = NULL;
    if (!section_text(json, "audit", &given, error))
        return false;
    const char *target = given ? given : "stdout";
    settings->audit = is_one_of(span_of(target), "stdout stderr off")
                          ? strdup(target)
                          : config_resolve_path(config, target);
    return settings->audit || error_no_memory(error);
}

static bool read_http(struct http_settings *settings, const struct config *config,
                      struct error *error)
{
    static const char *const keys[] = {
        "hosts",          "origins",         "audit",          "maxBodyBytes",
        "maxConnections", "clientTimeoutMs", "queueTimeoutMs", NULL};
    struct span json = span_of(config->http);
    return section_check_keys(json, keys, error) &&
           section_texts(json, "hosts", &settings->hosts, error) &&
           section_texts(json, "origins", &settings->origins, error) &&
           check_places(settings, error) && read_audit(settings, config, json, error) &&
           section_count(json, "maxBodyBytes", 1, 1024 * MIB, &settings->max_body_bytes, error) &&
           section_count(json, "maxConnections", 1, 1000000, &settings->max_connections, error) &&
           section_count(json, "clientTimeoutMs", 1000, HOUR_MS, &settings->client_timeout_ms,
                         error) &&
           section_count(json, "queueTimeoutMs", 1, HOUR_MS, &settings->queue_timeout_ms, error);
}

bool http_settings_read(struct http_settings *settings, const struct config *config,
                        struct error *error)
{
    *settings = (struct http_settings){
        .max_body_bytes = 16 * MIB,
        .max_connections = 2048,
        .client_timeout_ms = 30000,
        .queue_timeout_ms = 30000,
    };
    return (read_http(settings, config, error) || error_wrap(error, "http")) &&
           read_tokens(settings, span_of(config->tokens), error);
}

void http_settings_free(struct http_settings *settings)
{
    for (size_t i = 0; i < settings->grant_count; i++) {
        free(settings->grants[i].name);
        free(settings->grants[i].tenant);
        texts_free_array(settings->grants[i].tools);
    }
    free(settings->grants);
    free(settings->audit);
    texts_free(&settings->hosts);
    texts_free(&settings->origins);
}

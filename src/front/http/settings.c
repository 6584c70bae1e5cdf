#include "front/http/settings.h"

#include "base/members.h"

#define HOUR_MS 3600000

void token_digest(uint8_t digest[static SHA256_DIGEST_SIZE], struct span token)
{
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, token.size, (const uint8_t *)token.data);
    sha256_digest(&hash, SHA256_DIGEST_SIZE, digest);
}

struct token_rights *http_settings_add_token(struct http_settings *settings, const char *name)
{
    struct token_rights *tokens =
        reallocarray(settings->tokens, settings->token_count + 1, sizeof *tokens);
    if (!tokens)
        return NULL;
    settings->tokens = tokens;
    struct token_rights *rights = &tokens[settings->token_count++];
    *rights = (struct token_rights){.name = strdup(name)};
    return rights->name ? rights : NULL;
}

static bool check_token(const char *token, struct error *error)
{
    for (const char *at = token; *at; at++)
        if (*at <= ' ' || *at > '~')
            return error_as(error, ERROR_INVALID, "\"token\" must be ASCII, without spaces");
    return true;
}

static bool read_token(struct http_settings *settings, struct span json, const char *place,
                       struct error *error)
{
    struct token_rights *rights = http_settings_add_token(settings, place);
    if (!rights)
        return error_no_memory(error);
    AUTO_FREE char *token = NULL;
    if (!MEMBERS_READ(json, MEMBERS_STRICT, error,
                      MEMBER("token", &token, .required = true, .not_empty = true),
                      MEMBER("tenant", &rights->tenant, .required = true, .not_empty = true),
                      MEMBER("approve", &rights->may_approve),
                      MEMBER("tools", &rights->tools, .not_empty = true),
                      MEMBER("name", &rights->name, .not_empty = true)) ||
        !check_token(token, error))
        return false;
    token_digest(rights->digest, span_of(token));
    for (const struct token_rights *other = settings->tokens; other < rights; other++)
        if (memcmp(other->digest, rights->digest, sizeof rights->digest) == 0)
            return error_as(error, ERROR_INVALID, "%s has the same token", other->name);
    return true;
}

static bool read_tokens(struct http_settings *settings, struct span json, struct error *error)
{
    if (scan_kind(json) != SCAN_ARRAY && scan_kind(json) > SCAN_NULL)
        return error_as(error, ERROR_INVALID, "tokens: it must be an array");
    struct span item;
    for (struct scan_cursor cursor = scan_enter(json); scan_next_item(&cursor, &item);) {
        AUTO_BUF struct buf place = {0};
        buf_printf(&place, "tokens[%zu]", settings->token_count);
        if (!read_token(settings, item, buf_text(&place), error))
            return error_wrap(error, "%s", buf_text(&place));
    }
    return true;
}

/* An entry that could never match would look like a working one. */
static bool check_hosts_and_origins(const struct http_settings *settings, struct error *error)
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

static bool read_http(struct http_settings *settings, const struct config *config,
                      struct error *error)
{
    AUTO_FREE char *audit = NULL;
    if (!MEMBERS_READ(
            span_of(config->http), MEMBERS_STRICT, error,
            MEMBER("hosts", &settings->hosts, .not_empty = true),
            MEMBER("origins", &settings->origins, .not_empty = true),
            MEMBER("audit", &audit, .not_empty = true),
            MEMBER("maxBodyBytes", &settings->max_body_bytes, .min = 1, .max = 1024 * MIB),
            MEMBER("maxConnections", &settings->max_connections, .min = 1, .max = 1000000),
            MEMBER("clientTimeoutMs", &settings->client_timeout_ms, .min = 1000, .max = HOUR_MS),
            MEMBER("queueTimeoutMs", &settings->queue_timeout_ms, .min = 1, .max = HOUR_MS)) ||
        !check_hosts_and_origins(settings, error))
        return false;
    const char *target = audit ? audit : "stdout";
    settings->audit = is_one_of(span_of(target), "stdout stderr off")
                          ? strdup(target)
                          : config_resolve_path(config, target);
    return settings->audit || error_no_memory(error);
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
    for (size_t i = 0; i < settings->token_count; i++) {
        free(settings->tokens[i].name);
        free(settings->tokens[i].tenant);
        texts_free_array(settings->tokens[i].tools);
    }
    free(settings->tokens);
    free(settings->audit);
    texts_free(&settings->hosts);
    texts_free(&settings->origins);
}

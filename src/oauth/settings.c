#include "oauth/settings.h"

#include "base/members.h"
#include "oauth/assertion.h"
#include "oauth/oauth.h"
#include "oauth/syntax.h"

#define SETTING(key, field, ...) MEMBER_OF(struct oauth_settings, key, field, __VA_ARGS__)

static const char *const grant_names[] = {"authorization_code", "client_credentials", "jwt_bearer",
                                          NULL};

static const struct member rows[] = {
    SETTING("grant", grant, .names = grant_names),
    SETTING("clientId", client_id, .not_empty = true),
    SETTING("CLIENT_ID", client_id, .not_empty = true), /* Cursor, as is CLIENT_SECRET */
    SETTING("clientSecret", client_secret, .not_empty = true),
    SETTING("CLIENT_SECRET", client_secret, .not_empty = true),
    SETTING("privateKey", private_key, .not_empty = true),
    SETTING("clientMetadataUrl", client_metadata_url, .not_empty = true),
    SETTING("issuer", issuer, .not_empty = true),
    SETTING("authorizationUrl", authorization_url, .not_empty = true),
    SETTING("tokenUrl", token_url, .not_empty = true),
    SETTING("redirectUri", redirect_uri, .not_empty = true),
    SETTING("callbackPort", callback_port, .min = 1, .max = 65535),
    SETTING("assertionFile", assertion_file, .not_empty = true),
    {0},
};

static bool refuse(struct error *error, const char *key, const char *rule)
{
    return error_as(error, ERROR_INVALID, "\"%s\" %s", key, rule);
}

static bool read_scope(struct oauth_settings *settings, struct span json, const char *key,
                       struct error *error)
{
    struct span value = scan_member(json, key);
    return scan_is_unset(value) || scope_add_json(&settings->scope, value) ||
           refuse(error, key, "must be a string, or a list of strings");
}

static bool check_url(const char *key, const char *text, struct error *error)
{
    AUTO_URL struct url url = {0};
    return !text || url_parse(&url, text) || refuse(error, key, "must be an http or https URL");
}

static bool check_combination(const struct oauth_settings *settings, struct error *error)
{
    bool has_proof = settings->client_secret || settings->private_key;
    bool needs_person = oauth_needs_person(settings);
    if (!settings->client_id && (has_proof || !needs_person))
        return refuse(error, "clientId", "is missing");
    if (settings->grant == GRANT_CLIENT_CREDENTIALS && !has_proof)
        return refuse(error, "client_credentials", "needs a \"clientSecret\" or a \"privateKey\"");
    if (settings->grant == GRANT_JWT_BEARER &&
        (!settings->assertion_file || settings->assertion_file[0] != '/'))
        return refuse(error, "jwt_bearer", "needs an absolute path in \"assertionFile\"");
    if (needs_person && !settings->authorization_url != !settings->token_url)
        return refuse(error, "authorizationUrl", "and \"tokenUrl\" must be given together");
    return !settings->private_key || assertion_check_key(settings->private_key, error);
}

bool oauth_settings_read(struct oauth_settings *settings, struct span json, struct error *error)
{
    /* Other clients keep keys of their own in this object, so unknown ones are skipped. */
    return members_read(json, rows, settings, MEMBERS_LAST, error) &&
           read_scope(settings, json, "scopes", error) &&
           read_scope(settings, json, "scope", error) &&
           check_url("clientMetadataUrl", settings->client_metadata_url, error) &&
           check_url("issuer", settings->issuer, error) &&
           check_url("authorizationUrl", settings->authorization_url, error) &&
           check_url("tokenUrl", settings->token_url, error) &&
           check_url("redirectUri", settings->redirect_uri, error) &&
           check_combination(settings, error) &&
           (!settings->scope.failed || error_no_memory(error));
}

void oauth_settings_free(struct oauth_settings *settings)
{
    members_free(rows, settings);
    buf_free(&settings->scope);
}

bool oauth_check_settings(const char *url, struct span settings, struct error *error)
{
    struct oauth_settings read = {0};
    bool is_valid = check_url("url", url, error) &&
                    (oauth_settings_read(&read, settings, error) || error_wrap(error, "\"oauth\""));
    oauth_settings_free(&read);
    return is_valid;
}

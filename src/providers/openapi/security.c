/* Security schemes: where each of the config's credentials goes, and which an operation takes. */
#include <strings.h>

#include "base/base64.h"
#include "base/members.h"
#include "http/client.h"
#include "providers/openapi/reader.h"

static bool place_api_key(struct credential *credential, struct span scheme, struct error *error)
{
    if (!MEMBERS_READ(scheme, MEMBERS_LENIENT, error,
                      MEMBER("name", &credential->name, .required = true, .not_empty = true),
                      MEMBER("in", &credential->location, .names = NAMES(LOCATION_NAMES))))
        return false;
    return credential->location == IN_QUERY ||
           (credential->location != IN_PATH && http_is_token(span_of(credential->name))) ||
           error_as(error, ERROR_INVALID, "it names no valid header, cookie or query parameter");
}

/* For an OAuth or OpenID Connect scheme, the secret is a bearer token that was issued elsewhere. */
static void append_authorization(struct buf *value, struct span scheme, const char *secret)
{
    AUTO_FREE char *word = scan_text(scan_member(scheme, "scheme"));
    if (word && strcasecmp(word, "basic") == 0) {
        buf_append_text(value, "Basic ");
        base64_append(value, span_of(secret));
    } else {
        bool is_bearer = !word || !http_is_token(span_of(word)) || strcasecmp(word, "bearer") == 0;
        buf_printf(value, "%s %s", is_bearer ? "Bearer" : word, secret);
    }
}

static bool place_credential(struct credential *credential, struct span scheme, const char *secret,
                             struct error *error)
{
    AUTO_BUF struct buf value = {0};
    struct span type = scan_member(scheme, "type");
    if (scan_is(type, "apiKey")) {
        if (!place_api_key(credential, scheme, error))
            return false;
        buf_append_text(&value, secret);
    } else if (is_one_of(type, "\"http\" \"oauth2\" \"openIdConnect\"")) {
        credential->location = IN_HEADER;
        credential->name = strdup("Authorization");
        append_authorization(&value, scheme, secret);
    } else {
        return error_as(error, ERROR_INVALID, "hutch does not support its type");
    }
    credential->value = buf_take(&value);
    return (credential->scheme && credential->name && credential->value) || error_no_memory(error);
}

static bool refuse_unknown(const char *name, struct span schemes, struct error *error)
{
    AUTO_BUF struct buf known = {0};
    struct span key, scheme;
    for (struct scan_cursor at = scan_enter(schemes); scan_next_member(&at, &key, &scheme);)
        buf_printf(&known, "%s%.*s", known.size ? ", " : "", SPAN_ARGS(key));
    return error_as(error, ERROR_INVALID,
                    "\"credentials\" has \"%s\", which is none of its security schemes (%s)", name,
                    known.size ? buf_text(&known) : "it has none");
}

/* Only a local document, or one from the API's own origin, may name the token endpoint. */
static void find_oauth_endpoints(struct api_reader *reader, struct span schemes)
{
    const struct api_source *source = reader->source;
    struct api *api = reader->api;
    if (source->url && !url_is_same_origin(source->url, api->base_url))
        return;
    bool is_machine =
        scan_is(scan_member(span_of(source->entry->oauth), "grant"), "client_credentials");
    struct span key, scheme;
    struct scan_cursor at = scan_enter(schemes);
    while (!api->token_url && scan_next_member(&at, &key, &scheme)) {
        AUTO_BUF struct buf authorization = {0}, token = {0};
        struct error ignored;
        if (document_follow(&reader->document, &scheme, &ignored))
            MEMBERS_PICK(scan_member(scan_member(scheme, "flows"),
                                     is_machine ? "clientCredentials" : "authorizationCode"),
                         MEMBER("authorizationUrl", &authorization), MEMBER("tokenUrl", &token));
        api->token_url = http_resolve_url(api->base_url, buf_span(&token));
        if (api->token_url)
            api->authorization_url = http_resolve_url(api->base_url, buf_span(&authorization));
    }
}

bool security_read(struct api_reader *reader, struct span schemes, struct error *error)
{
    struct api *api = reader->api;
    for (char *const *pair = reader->source->entry->credentials; *pair; pair += 2) {
        struct span scheme = scan_member(schemes, pair[0]);
        if (!scheme.data)
            return refuse_unknown(pair[0], schemes, error);
        if (api->credential_count == MAX_CREDENTIALS)
            return error_as(error, ERROR_INVALID, "there are over %d credentials", MAX_CREDENTIALS);
        struct credential *credential = &api->credentials[api->credential_count++];
        credential->scheme = strdup(pair[0]);
        if (!document_follow(&reader->document, &scheme, error) ||
            !place_credential(credential, scheme, pair[1], error))
            return error_wrap(error, "the security scheme \"%s\"", pair[0]);
    }
    if (reader->source->entry->oauth)
        find_oauth_endpoints(reader, schemes);
    return true;
}

/* The requirements are alternatives. If none is met in full, each credential named is sent. */
uint32_t security_choose(const struct api *api, struct span requirements)
{
    if (scan_kind(requirements) != SCAN_ARRAY)
        return UINT32_MAX;
    uint32_t mentioned = 0;
    struct span requirement, name, scopes;
    for (struct scan_cursor list = scan_enter(requirements); scan_next_item(&list, &requirement);) {
        uint32_t wanted = 0;
        bool is_met = true;
        struct scan_cursor at = scan_enter(requirement);
        while (scan_next_member(&at, &name, &scopes)) {
            uint32_t found = 0;
            for (size_t i = 0; i < api->credential_count; i++)
                found |= (uint32_t)scan_is(name, api->credentials[i].scheme) << i;
            wanted |= found;
            is_met &= found != 0;
        }
        if (is_met && wanted)
            return wanted;
        mentioned |= wanted;
    }
    return mentioned;
}

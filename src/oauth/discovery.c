/*
 * Finds a resource's authorization server: first the resource's metadata (RFC 9728), then that
 * server's (RFC 8414, or OpenID Connect), in the order that MCP lays down.
 */
#include "base/members.h"
#include "oauth/internal.h"

#define RESOURCE_SUFFIX "/.well-known/oauth-protected-resource"
#define OAUTH_SUFFIX "/.well-known/oauth-authorization-server"
#define OPENID_SUFFIX "/.well-known/openid-configuration"

/* With or without a final slash, an issuer has its metadata at the same URL. */
static bool is_same_issuer(const char *one, const char *other)
{
    struct span shorter = span_of(strlen(one) < strlen(other) ? one : other);
    struct span longer = span_of(shorter.data == one ? other : one);
    return span_starts_with(longer, shorter) &&
           (longer.size == shorter.size || span_is(span_after(longer, shorter.size), "/"));
}

/* The config's scopes; else the earlier ones and those that refusals named; else the resource's. */
static bool choose_scope(struct flow *flow)
{
    const struct oauth *oauth = flow->oauth;
    AUTO_BUF struct buf scope = {0};
    if (!scope_add(&scope, buf_text(&oauth->settings.scope))) {
        if (oauth->record.issuer && strcmp(oauth->record.issuer, flow->record.issuer) == 0)
            scope_add(&scope, oauth->record.scope);
        scope_add(&scope, buf_text(&oauth->challenge.scope));
    }
    if (!scope.size)
        scope_add(&scope, buf_text(&flow->server.resource_scope));
    /* Without another scope, `offline_access` would replace the scopes that the server grants by
     * default. */
    if (scope.size && flow->server.offers_offline_access &&
        oauth_needs_person(&flow->oauth->settings))
        scope_add(&scope, "offline_access");
    return !scope.failed && set_text(&flow->record.scope, buf_text(&scope));
}

/* A client from the config belongs to the authorization server that it was first used with. */
static bool has_changed_issuer(const struct flow *flow)
{
    const struct oauth *oauth = flow->oauth;
    return oauth->settings.client_id && oauth->record.issuer &&
           !is_same_issuer(oauth->record.issuer, flow->record.issuer);
}

/* The URL of `path` at the same origin, for the caller to free. */
static char *url_at(const struct url *url, const char *path)
{
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "%s%s", url->origin, path);
    return buf_take(&text);
}

static void finish(struct flow *flow)
{
    struct oauth_record *record = &flow->record;
    const struct oauth *oauth = flow->oauth;
    if (oauth->is_mcp && !record->resource)
        record->resource = url_at(&oauth->url, oauth->url.path);

    if (!record->issuer || (oauth->is_mcp && !record->resource) || !choose_scope(flow) ||
        !set_text(&record->network, oauth->network))
        flow_fail(flow, "out of memory");
    else if (!record->token_url ||
             (oauth_needs_person(&flow->oauth->settings) && !flow->server.authorization_url))
        flow_fail(flow, "%s has no %s endpoint", record->issuer,
                  record->token_url ? "authorization" : "token");
    else if (has_changed_issuer(flow))
        flow_fail(flow,
                  "the config's \"clientId\" belongs to %s, but the server now names %s. If that "
                  "is right, name it in \"oauth\": {\"issuer\": ...}",
                  oauth->record.issuer, record->issuer);
    else
        flow->on_step(flow);
}

static bool try_next(struct flow *flow, flow_reply_handler *on_reply)
{
    if (flow->next_candidate == flow->candidates.count)
        return false;
    flow_send(flow, &(struct flow_request){flow->candidates.items[flow->next_candidate++]},
              on_reply);
    return true;
}

/* An outage must not pass for a missing document, which would lead on to a guess. */
static bool fail_if_unavailable(struct flow *flow, int status)
{
    bool is_unavailable = status == 429 || status > 501;
    if (is_unavailable)
        flow_fail(flow, "%s answered with HTTP status %d", flow->url, status);
    return is_unavailable;
}

/* The authorization server */

/* MCP 2025-03-26 lets a server without any metadata have these endpoints. */
static void guess_endpoints(struct flow *flow)
{
    const struct oauth *oauth = flow->oauth;
    if (flow->has_resource_metadata || oauth->settings.issuer) {
        flow_fail(flow, "the authorization server %s publishes no metadata", flow->record.issuer);
    } else if (!oauth->is_mcp) {
        flow_fail(flow, "it publishes no OAuth metadata. Give its \"authorizationUrl\" and "
                        "\"tokenUrl\" under \"oauth\", or a token in \"headers\"");
    } else if (!oauth->was_refused && !oauth->record.issuer) {
        flow_fail(flow, "it has not asked for a sign-in, and publishes no OAuth metadata");
    } else {
        flow->server.is_guessed = true;
        flow->server.authorization_url = url_at(&oauth->url, "/authorize");
        flow->server.registration_url = url_at(&oauth->url, "/register");
        flow->record.token_url = url_at(&oauth->url, "/token");
        finish(flow);
    }
}

static void take_server_metadata(struct flow *flow, struct span json, const char *issuer)
{
    struct authorization_server *server = &flow->server;
    AUTO_TEXTS struct texts challenge_methods = {0}, scopes = {0};
    MEMBERS_PICK(json, MEMBER("authorization_endpoint", &server->authorization_url),
                 MEMBER("token_endpoint", &flow->record.token_url),
                 MEMBER("revocation_endpoint", &flow->record.revocation_url),
                 MEMBER("registration_endpoint", &server->registration_url),
                 MEMBER("token_endpoint_auth_methods_supported", &server->auth_methods),
                 MEMBER("authorization_response_iss_parameter_supported", &server->sends_iss),
                 MEMBER("client_id_metadata_document_supported", &server->takes_metadata_documents),
                 MEMBER("code_challenge_methods_supported", &challenge_methods),
                 MEMBER("scopes_supported", &scopes));
    server->offers_offline_access = texts_contain(&scopes, SPAN("offline_access"));
    set_text(&flow->record.issuer, issuer);
    if (oauth_needs_person(&flow->oauth->settings) &&
        !texts_contain(&challenge_methods, SPAN("S256")))
        flow_fail(flow, "%s does not say that it supports PKCE with S256, which a sign-in needs",
                  issuer);
    else
        finish(flow);
}

static void on_server_metadata(struct flow *flow, int status, struct span json)
{
    AUTO_FREE char *issuer = status == 200 ? scan_text(scan_member(json, "issuer")) : NULL;
    if (issuer && is_same_issuer(issuer, flow->record.issuer))
        take_server_metadata(flow, json, issuer);
    else if (issuer)
        flow_fail(flow, "the metadata of %s is for another issuer, %s", flow->record.issuer,
                  issuer);
    else if (!fail_if_unavailable(flow, status) && !try_next(flow, on_server_metadata))
        guess_endpoints(flow);
}

static void find_server_metadata(struct flow *flow, const char *issuer)
{
    AUTO_URL struct url url = {0};
    if (!url_parse(&url, issuer) || !set_text(&flow->record.issuer, issuer)) {
        flow_fail(flow, "the server's metadata has an invalid issuer: %s", issuer);
        return;
    }
    flow->server.has_issuer = true;
    flow->next_candidate = flow->candidates.count;
    texts_printf(&flow->candidates, "%s" OAUTH_SUFFIX "%s", url.origin, url.path);
    texts_printf(&flow->candidates, "%s" OPENID_SUFFIX "%s", url.origin, url.path);
    if (*url.path)
        texts_printf(&flow->candidates, "%s%s" OPENID_SUFFIX, url.origin, url.path);
    if (!try_next(flow, on_server_metadata))
        flow_fail(flow, "out of memory");
}

/* The resource */

/* Whether `url` lies in the resource. If not, a server could collect tokens meant for another. */
static bool is_within(const struct url *url, const char *resource)
{
    AUTO_URL struct url claimed = {0};
    if (!url_parse(&claimed, resource) || strcmp(claimed.origin, url->origin) != 0)
        return false;
    size_t size = strlen(claimed.path);
    return strncmp(url->path, claimed.path, size) == 0 &&
           (url->path[size] == '\0' || url->path[size] == '/');
}

/* The config's issuer if the resource lists it; else that of the last sign-in, or the first. */
static const char *choose_issuer(const struct oauth *oauth, const struct texts *issuers)
{
    const char *wanted = oauth->settings.issuer ? oauth->settings.issuer : oauth->record.issuer;
    for (size_t i = 0; wanted && i < issuers->count; i++)
        if (is_same_issuer(issuers->items[i], wanted))
            return issuers->items[i];
    if (!issuers->count)
        return oauth->settings.issuer ? oauth->settings.issuer : oauth->url.origin;
    return oauth->settings.issuer ? NULL : issuers->items[0];
}

static void take_resource_metadata(struct flow *flow, struct span json)
{
    const struct oauth *oauth = flow->oauth;
    AUTO_TEXTS struct texts issuers = {0};
    MEMBERS_PICK(json, MEMBER("resource", &flow->record.resource),
                 MEMBER("authorization_servers", &issuers));
    scope_add_json(&flow->server.resource_scope, scan_member(json, "scopes_supported"));
    flow->has_resource_metadata = true;
    const char *issuer = choose_issuer(oauth, &issuers), *resource = flow->record.resource;
    if (!is_within(&oauth->url, resource))
        flow_fail(flow, "its metadata is for another resource, %s", resource ? resource : "");
    else if (!issuer)
        flow_fail(flow,
                  "it names the authorization server %s, which is not the config's \"issuer\"",
                  issuers.items[0]);
    else
        find_server_metadata(flow, issuer);
}

static void on_resource_metadata(struct flow *flow, int status, struct span json)
{
    const struct oauth *oauth = flow->oauth;
    if (status == 200 && scan_kind(scan_member(json, "resource")) == SCAN_STRING)
        take_resource_metadata(flow, json);
    else if (!fail_if_unavailable(flow, status) && !try_next(flow, on_resource_metadata))
        find_server_metadata(flow,
                             oauth->settings.issuer ? oauth->settings.issuer : oauth->url.origin);
}

static void use_known_endpoints(struct flow *flow)
{
    const struct oauth *oauth = flow->oauth;
    const char *issuer = oauth->settings.issuer;
    flow->server.has_issuer = issuer != NULL;
    set_text(&flow->server.authorization_url, oauth->authorization_url);
    set_text(&flow->record.token_url, oauth->token_url);
    set_text(&flow->record.issuer, issuer ? issuer : oauth->token_url);
    finish(flow);
}

void flow_discover(struct flow *flow, void (*on_step)(struct flow *flow))
{
    struct oauth *oauth = flow->oauth;
    flow->on_step = on_step;
    storage_load_challenge(&oauth->storage, &oauth->challenge);
    if (oauth->token_url) {
        use_known_endpoints(flow);
        return;
    }
    if (oauth->challenge.metadata_url.size)
        texts_add(&flow->candidates, buf_span(&oauth->challenge.metadata_url));
    if (*oauth->url.path)
        texts_printf(&flow->candidates, "%s" RESOURCE_SUFFIX "%s", oauth->url.origin,
                     oauth->url.path);
    texts_printf(&flow->candidates, "%s" RESOURCE_SUFFIX, oauth->url.origin);
    if (!try_next(flow, on_resource_metadata))
        flow_fail(flow, "out of memory");
}

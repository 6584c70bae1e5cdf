/*
 * Gives a flow its client: the config's, a metadata document, or a dynamic registration (RFC 7591).
 * Each sign-in registers anew, since a server shows only in the browser that it has forgotten one.
 */
#include "base/emit.h"
#include "base/members.h"
#include "oauth/internal.h"

static bool supports(const struct flow *flow, const char *method)
{
    return texts_contain(&flow->server.auth_methods, span_of(method));
}

/* For a client that has a secret. Basic is the default of RFC 8414. */
static const char *secret_method(const struct flow *flow)
{
    return supports(flow, "client_secret_basic")  ? "client_secret_basic"
           : supports(flow, "client_secret_post") ? "client_secret_post"
           : supports(flow, "none")               ? "none"
                                                  : "client_secret_basic";
}

/* A client secret that is stored beside the tokens protects nothing, so "none" is preferred. */
static const char *method_to_register(const struct flow *flow)
{
    return supports(flow, "none") || !flow->server.auth_methods.count ? "none"
                                                                      : secret_method(flow);
}

static void finish(struct flow *flow, const char *method)
{
    if (flow->record.client_id && set_text(&flow->record.auth_method, method))
        flow->on_step(flow);
    else
        flow_fail(flow, "out of memory");
}

static void on_registered(struct flow *flow, int status, struct span json)
{
    struct oauth_record *record = &flow->record;
    MEMBERS_PICK(json, MEMBER("client_id", &record->client_id, .not_empty = true),
                 MEMBER("client_secret", &record->client_secret, .not_empty = true),
                 MEMBER("token_endpoint_auth_method", &record->auth_method));
    if (status / 100 == 2 && record->client_id)
        finish(flow, !record->client_secret ? "none"
                     : record->auth_method  ? record->auth_method
                                            : secret_method(flow));
    else if (flow->server.is_guessed)
        flow_fail(flow, "it publishes no OAuth metadata. If it takes an API token, put that in its "
                        "config entry, as \"headers\": {\"Authorization\": \"Bearer ${TOKEN}\"}");
    else
        flow_fail_refused(flow, "to register hutch, so it may need a \"clientId\" under \"oauth\"",
                          status, json);
}

static void register_client(struct flow *flow, const char *redirect_uri)
{
    AUTO_BUF struct buf body = {0};
    buf_append_text(&body, "{\"client_name\":\"hutch\",\"application_type\":\"native\","
                           "\"grant_types\":[\"authorization_code\",\"refresh_token\"],"
                           "\"response_types\":[\"code\"],\"redirect_uris\":[");
    emit_string(&body, span_of(redirect_uri));
    buf_append_char(&body, ']');
    emit_text_field(&body, "token_endpoint_auth_method", method_to_register(flow));
    emit_text_field(&body, "scope", *flow->record.scope ? flow->record.scope : NULL);
    buf_append_char(&body, '}');
    struct flow_request request = {flow->server.registration_url, "Content-Type: application/json",
                                   buf_span(&body)};
    if (body.failed)
        flow_fail(flow, "out of memory");
    else
        flow_send(flow, &request, on_registered);
}

void flow_find_client(struct flow *flow, const char *redirect_uri,
                      void (*on_step)(struct flow *flow))
{
    const struct oauth_settings *settings = &flow->oauth->settings;
    flow->on_step = on_step;
    if (settings->client_id) {
        set_text(&flow->record.client_id, settings->client_id);
        finish(flow, settings->private_key     ? "private_key_jwt"
                     : settings->client_secret ? secret_method(flow)
                                               : "none");
    } else if (settings->client_metadata_url && flow->server.takes_metadata_documents) {
        set_text(&flow->record.client_id, settings->client_metadata_url);
        finish(flow, "none");
    } else if (flow->server.registration_url) {
        register_client(flow, redirect_uri);
    } else {
        flow_fail(flow,
                  "%s does not let clients register themselves. Register one there, and put it in "
                  "the config entry, as \"oauth\": {\"clientId\": ..., \"callbackPort\": ...}",
                  flow->record.issuer);
    }
}

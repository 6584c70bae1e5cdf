/* Requests in which the client authenticates itself, such as that for a token by any grant. */
#include <math.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/members.h"
#include "oauth/assertion.h"
#include "oauth/internal.h"

enum {
    MAX_EARLY_SECONDS = 60,
    MAX_LIFETIME_SECONDS = 365 * 24 * 3600,
};

/* A token is renewed a little before it expires. Some servers put the lifetime in quotes. */
static int64_t renewal_time(struct span expires_in)
{
    double seconds = 0;
    if (scan_kind(expires_in) == SCAN_STRING)
        expires_in = (struct span){expires_in.data + 1, expires_in.size - 2};
    if (!scan_number(expires_in, &seconds) || !(seconds > 0 && seconds < MAX_LIFETIME_SECONDS))
        return 0;
    return (int64_t)(clock_epoch_ms() + 1000 * (seconds - fmin(seconds / 10, MAX_EARLY_SECONDS)));
}

static bool fits_in_header(const char *token)
{
    for (const char *at = token; *at; at++)
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~')
            return false;
    return *token != '\0';
}

static void on_token(struct flow *flow, int status, struct span json)
{
    struct oauth_record *record = &flow->record;
    AUTO_FREE char *token = status / 100 == 2 ? scan_text(scan_member(json, "access_token")) : NULL;
    if (!token || !fits_in_header(token)) {
        /* GitHub answers with status 200 and `bad_refresh_token`, and others with a bare 400. */
        flow->is_grant_invalid = status == 400 || status == 401 ||
                                 (status < 500 && status != 429 && scan_member(json, "error").data);
        flow_fail_refused(flow, "to issue a token", status, json);
        return;
    }
    free(record->access_token);
    record->access_token = take_pointer(&token);
    record->renew_at_ms = renewal_time(scan_member(json, "expires_in"));
    /* A server that does not rotate the refresh token leaves it out. */
    MEMBERS_PICK(json, MEMBER("refresh_token", &record->refresh_token, .not_empty = true));
    flow->on_step(flow);
}

static void write_basic(struct buf *header, const char *client_id, const char *secret)
{
    AUTO_BUF struct buf pair = {0};
    form_append_escaped(&pair, client_id);
    buf_append_char(&pair, ':');
    form_append_escaped(&pair, secret);
    buf_append_text(header, "Authorization: Basic ");
    base64_append(header, buf_span(&pair));
    header->failed |= pair.failed;
}

static bool authenticate(const struct flow *flow, struct buf *form, struct buf *header,
                         struct error *error)
{
    const struct oauth_settings *settings = &flow->oauth->settings;
    const struct oauth_record *record = &flow->record;
    const char *secret = settings->client_id ? settings->client_secret : record->client_secret;
    struct span method = span_of(record->auth_method);
    if (!record->client_id || !record->token_url)
        return error_set(error, "the saved sign-in is damaged");
    if (secret && span_is(method, "client_secret_basic")) {
        write_basic(header, record->client_id, secret);
        return true;
    }
    form_add(form, "client_id", record->client_id);
    if (span_is(method, "client_secret_post"))
        form_add(form, "client_secret", secret);
    if (!settings->private_key)
        return true;
    AUTO_BUF struct buf assertion = {0};
    if (!assertion_write(&assertion, settings->private_key, record->client_id, record->issuer,
                         error))
        return false;
    form_add(form, "client_assertion_type",
             "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
    form_add(form, "client_assertion", buf_text(&assertion));
    return true;
}

void flow_post_form(struct flow *flow, const char *url, struct buf *form,
                    flow_reply_handler *on_reply)
{
    static const char type[] = "Content-Type: application/x-www-form-urlencoded";
    struct error error;
    AUTO_BUF struct buf header = {0};
    if (!authenticate(flow, form, &header, &error))
        flow_fail(flow, "%s", error.message);
    else if (form->failed || header.failed)
        flow_fail(flow, "out of memory");
    else
        flow_send(flow, &(struct flow_request){url, type, buf_span(form), header.data}, on_reply);
}

void flow_request_token(struct flow *flow, struct buf *form, void (*on_step)(struct flow *flow))
{
    flow->on_step = on_step;
    form_add(form, "resource", flow->record.resource);
    flow_post_form(flow, flow->record.token_url, form, on_token);
}

/* Forgets the tokens, and then revokes them (RFC 7009), which may fail. */
#include "base/log.h"
#include "oauth/internal.h"

static void revoke_next(struct flow *flow);

static void end(struct flow *flow, const char *problem)
{
    if (problem)
        log_notice("the tokens are forgotten, but may still be valid: %s", problem);
    flow_destroy(flow);
    free(flow);
}

static void on_revoked(struct flow *flow, int status, struct span json)
{
    if (status / 100 == 2)
        revoke_next(flow);
    else
        flow_fail_refused(flow, "to revoke a token", status, json);
}

/* The refresh token goes first, since it lasts longer. A server need not revoke both as one. */
static void revoke_next(struct flow *flow)
{
    struct oauth_record *record = &flow->record;
    const char *kind = record->refresh_token ? "refresh_token" : "access_token";
    AUTO_FREE char *token =
        take_pointer(record->refresh_token ? &record->refresh_token : &record->access_token);
    if (!token || !record->revocation_url) {
        end(flow, NULL);
        return;
    }
    AUTO_BUF struct buf form = {0};
    form_add(&form, "token", token);
    form_add(&form, "token_type_hint", kind);
    flow_post_form(flow, record->revocation_url, &form, on_revoked);
}

bool oauth_sign_out(struct oauth *oauth, struct error *error)
{
    oauth_reload(oauth);
    if (!storage_remove(&oauth->storage, error))
        return false;
    struct flow *flow = malloc(sizeof *flow);
    if (!flow)
        return error_no_memory(error);
    if (flow_init(flow, oauth, end) && record_copy(&flow->record, &oauth->record))
        revoke_next(flow);
    else
        end(flow, "out of memory");
    buf_free(&oauth->challenge.scope);
    oauth_reload(oauth);
    return true;
}

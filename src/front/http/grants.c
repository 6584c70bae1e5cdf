/* Listing and revoking the grants of the token's tenant. */
#include "run/grants.h"
#include "base/emit.h"
#include "front/http/routes.h"

static void reply_with_grants(void *owner, const struct stored_grant *grants, size_t count,
                              const struct error *error)
{
    struct visit *visit = owner;
    if (error) {
        visit_fail(visit, error);
        return;
    }
    if (!count && visit->id[0]) {
        visit_refuse(visit, 404, "there is no such grant");
        return;
    }
    AUTO_BUF struct buf json = {0};
    buf_append_text(&json, "{\"grants\":[");
    for (size_t i = 0; i < count; i++) {
        emit_item(&json);
        grant_emit(&json, &grants[i]);
    }
    buf_append_text(&json, "]}");
    visit_reply_json(visit, 200, &json);
}

void route_list_grants(struct visit *visit)
{
    struct error error;
    if (!grants_list(&visit->caller->context, visit_scope(visit), reply_with_grants, visit, &error))
        visit_fail(visit, &error);
}

void route_revoke_grant(struct visit *visit)
{
    struct error error;
    if (guard_approver(visit) &&
        !grants_revoke(&visit->caller->context, visit_scope(visit), span_of(visit->id),
                       reply_with_grants, visit, &error))
        visit_fail(visit, &error);
}

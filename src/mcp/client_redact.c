/* Keeps a server's credentials out of all that the client hands to its owner. */
#include "base/emit.h"
#include "base/scan.h"
#include "mcp/client_internal.h"

struct span mcp_redact_result(const struct mcp_client *client, struct span result, struct buf *out)
{
    AUTO_BUF struct buf storage = {0};
    struct span redacted = redact_json(client->credentials, result, &storage);
    if (redacted.data == result.data || !redacted.data)
        return redacted;
    struct scan_cursor originals = scan_enter(result), members = scan_enter(redacted);
    buf_append_char(out, '{');
    for (struct span key, original, value; scan_next_member(&originals, &key, &original) &&
                                           scan_next_member(&members, &key, &value);) {
        /* These go only back to the server, which needs them unchanged. */
        bool is_opaque = scan_is(key, "requestState") || scan_is(key, "nextCursor");
        emit_item(out);
        buf_append(out, key);
        buf_append_char(out, ':');
        buf_append(out, is_opaque ? original : value);
    }
    buf_append_char(out, '}');
    return out->failed ? SPAN_NONE : buf_span(out);
}

void mcp_report_failure(const struct mcp_client *client, struct mcp_failure failure,
                        void (*report)(void *owner, const struct mcp_failure *failure), void *owner)
{
    AUTO_BUF struct buf summary = {0}, detail = {0}, error = {0};
    if (!redactor_is_empty(client->credentials)) {
        redact_text(client->credentials, span_of(failure.summary), &summary);
        redact_text(client->credentials, failure.detail, &detail);
        failure.summary = buf_text(&summary);
        failure.detail = buf_span(&detail);
        failure.error = redact_json(client->credentials, failure.error, &error);
    }
    report(owner, &failure);
}

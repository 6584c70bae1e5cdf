#include "mcp/session_loss.h"

#include "base/scan.h"
#include "http/headers.h"
#include "jsonrpc/jsonrpc.h"

enum {
    MAX_ERROR_SIZE = 4096, /* a longer reply is not searched, as it is a result */
};

static bool mentions_lost_session(const char *text)
{
    static const char *const words[] = {"expire",  "not found", "valid",     "unknown", "no active",
                                        "no such", "no longer", "terminate", "closed",  "not exist",
                                        "missing", "timed out", "required"};
    if (strcasestr(text, "server not initialized"))
        return true;
    for (size_t i = 0; i < COUNT_OF(words) && strcasestr(text, "session"); i++)
        if (strcasestr(text, words[i]))
            return true;
    return false;
}

bool mcp_reply_ends_session(struct span reply)
{
    if (reply.size > MAX_ERROR_SIZE)
        return false;
    AUTO_BUF struct buf message = {0};
    struct span error = scan_member(reply, "error");
    scan_string(scan_member(error, "message"), &message);
    /* Invalid params are about a session of the tool's own, which the arguments name. */
    return jsonrpc_error_code(error) != JSONRPC_INVALID_PARAMS &&
           mentions_lost_session(buf_text(&message));
}

enum session_loss mcp_status_ends_session(int status, struct span headers, const struct buf *body)
{
    const char *text = buf_text(body);
    if (status < 400 || status == 429 || http_find_header(headers, "WWW-Authenticate").data)
        return SESSION_KEPT;
    if (status == 404 || status == 410)
        return SESSION_LOST_UNREAD;
    /* A body with a request's id comes from the server's handler, which may have had effects. */
    if (scan_kind(scan_member(buf_span(body), "id")) == SCAN_NUMBER)
        return mcp_reply_ends_session(buf_span(body)) ? SESSION_LOST : SESSION_KEPT;
    if (status >= 500)
        return mentions_lost_session(text) ? SESSION_LOST : SESSION_KEPT;
    bool is_page = text[0] == '<';
    return mentions_lost_session(text) || (!is_page && (strcasestr(text, "session") ||
                                                        strcasestr(text, "not initialized")))
               ? SESSION_LOST_UNREAD
               : SESSION_KEPT;
}

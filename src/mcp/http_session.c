/*
 * Detects from a response that a legacy server has lost our session. The specification asks for
 * 404, but servers use almost any status and any words. A loss that is not noticed here is still
 * found, since a failed call is followed by a request for the list of tools.
 */
#include "base/scan.h"
#include "jsonrpc/jsonrpc.h"
#include "mcp/http_internal.h"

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

static bool had_session(const struct mcp_exchange *exchange)
{
    const struct mcp_remote *remote = exchange->remote;
    return (remote->session || exchange->generation != remote->generation) &&
           !exchange->opens_session;
}

bool mcp_reply_ends_session(const struct mcp_exchange *exchange, struct span reply)
{
    if (reply.size > MAX_ERROR_SIZE || !had_session(exchange) || exchange->purpose != FOR_REQUEST)
        return false;
    AUTO_BUF struct buf message = {0};
    struct span error = scan_member(reply, "error");
    scan_string(scan_member(error, "message"), &message);
    /* Invalid params are about a session of the tool's own, which the arguments name. */
    return jsonrpc_error_code(error) != JSONRPC_INVALID_PARAMS &&
           mentions_lost_session(buf_text(&message));
}

enum session_loss mcp_status_ends_session(const struct mcp_exchange *exchange)
{
    int status = exchange->status;
    const char *text = buf_text(&exchange->body);
    /* To a first GET, 404 only means that the server has no such route. */
    bool is_conclusive =
        exchange->purpose == FOR_STREAM ? exchange->resumed : exchange->purpose == FOR_REQUEST;
    bool is_about_token = http_find_header(buf_span(&exchange->head), "WWW-Authenticate").data;
    if (!had_session(exchange) || !is_conclusive || is_about_token || status < 400 || status == 429)
        return SESSION_KEPT;
    if (status == 404 || status == 410)
        return SESSION_LOST_UNREAD;
    /* A body with a request's id comes from the server's handler, which may have had effects. */
    if (scan_kind(scan_member(buf_span(&exchange->body), "id")) == SCAN_NUMBER)
        return mcp_reply_ends_session(exchange, buf_span(&exchange->body)) ? SESSION_LOST
                                                                           : SESSION_KEPT;
    if (status >= 500)
        return mentions_lost_session(text) ? SESSION_LOST : SESSION_KEPT;
    bool is_page = text[0] == '<';
    return mentions_lost_session(text) || (!is_page && (strcasestr(text, "session") ||
                                                        strcasestr(text, "not initialized")))
               ? SESSION_LOST_UNREAD
               : SESSION_KEPT;
}

void mcp_exchange_drop_session(const struct mcp_exchange *exchange)
{
    struct mcp_remote *remote = exchange->remote;
    if (!remote->transport.events || exchange->generation != remote->generation)
        return;
    free(remote->session);
    remote->session = NULL;
    remote->generation++;
    LIST_EACH(link, &remote->exchanges) {
        struct mcp_exchange *other = CONTAINER_OF(link, struct mcp_exchange, link);
        if (other->purpose == FOR_STREAM)
            mcp_exchange_retire(other);
    }
    remote->transport.events->on_expired(remote->transport.owner);
}

/*
 * Detects from a response that a legacy server has lost our session. The specification asks for
 * 404, but servers use almost any status and any words. A loss that is missed here is still found,
 * since a failed call is followed by a request for the list of tools.
 */
#pragma once

#include "base/buf.h"

enum session_loss {
    SESSION_KEPT,
    SESSION_LOST,        /* the request may have had effects even so */
    SESSION_LOST_UNREAD, /* the request was turned away, and may be sent again */
};

/* For a whole response that is not a success. */
enum session_loss mcp_status_ends_session(int status, struct span headers, const struct buf *body);
/* For one message from the server, which may be invalid. */
bool mcp_reply_ends_session(struct span reply);

/* Describes a server's failure for guests, models and logs: short, and with no secret of the
 * config. */
#pragma once

#include "config/config.h"
#include "mcp/transport.h"

/* Appends the summary, and the last lines of the detail that are not a stack trace. */
void explain_failure(const struct config *config, const struct mcp_failure *failure,
                     struct buf *out);

/* The folders that a server is told to work in. docs/servers.md has the rules. */
#pragma once

#include "config/config.h"
#include "mcp/relay.h"

/* Whether the server is offered roots at all. */
bool roots_are_offered(const struct server_config *server);
/* Appends the result of `roots/list`. `relay` may be NULL. */
void roots_append(struct buf *out, const struct config *config, const struct mcp_relay *relay);

/* The folders that a server is told to work in. docs/servers.md has the rules. */
#pragma once

#include "config/config.h"
#include "mcp/relay.h"

/* Whether the server is offered roots at all. */
bool roots_are_offered(const struct server_config *server);
/* Appends the result of `roots/list` for a server that is offered roots. `relay` may be NULL. */
void roots_append(struct buf *out, const struct config *config, const struct server_config *server,
                  const struct mcp_relay *relay);
/* Appends the folders of such a result, in words that do not depend on how a client spells them. */
void roots_describe(struct buf *out, struct span result);

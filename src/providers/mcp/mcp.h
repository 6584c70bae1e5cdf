/* One MCP server of the config, as a provider. docs/servers.md describes its behaviour. */
#pragma once

#include "config/config.h"
#include "run/provider.h"

/*
 * Starts the server and does not wait for it. One that cannot start is a provider that is down, so
 * this fails only if memory runs out. `ident` is copied; the config must outlive the provider.
 */
struct provider *mcp_provider_open(uv_loop_t *loop, const struct config *config,
                                   const struct server_config *server, const char *ident,
                                   struct error *error);

struct mcp_relay;

/*
 * Gives the server a gateway's client to ask. Call it before the loop's next turn: the handshake
 * then waits until that client's capabilities are known. Any other kind of provider is ignored.
 */
void mcp_provider_attach(struct provider *provider, struct mcp_relay *relay);

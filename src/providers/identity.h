/* What tells one configured server from another of the same name: see provider_identify. */
#pragma once

#include "config/config.h"
#include "run/provider.h"

/*
 * By the server's command, folder and variables, or by its URL and headers; and by `roots`, which
 * names the folders that it is told to work in, or is empty. Tokens and passwords are left out, so
 * that a new one does not make it another server. False if memory ran out.
 */
MUST_USE bool identity_assign(struct provider *provider, const struct config *config,
                              const struct server_config *server, struct span roots);

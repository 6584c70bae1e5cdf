/* One entry of the config's `apis`, as a provider. docs/apis.md describes it. */
#pragma once

#include "config/config.h"
#include "run/provider.h"

/*
 * Starts to load the document and does not wait for it. One that cannot be used is a provider that
 * is down, so this fails only if memory runs out. `ident` is copied; the config must outlive it.
 */
struct provider *api_provider_open(uv_loop_t *loop, const struct config *config,
                                   const struct server_config *entry, const char *ident,
                                   struct error *error);

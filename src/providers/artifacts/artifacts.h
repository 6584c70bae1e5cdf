/* `ws:artifacts`: named bare repositories outside the workspace, for ws:git to clone and push. */
#pragma once

#include "providers/jail/call.h"

extern const struct jail_module_type artifacts_module;

/* Sets the context's `artifacts_root`. Jails must hide it, so call this before any is prepared. */
MUST_USE bool artifacts_find_root(struct module_context *context, struct span settings,
                                  struct error *error);

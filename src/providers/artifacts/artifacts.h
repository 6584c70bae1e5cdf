/* `ws:artifacts`: named bare repositories outside the workspace, for ws:git to clone and push to.
 */
#pragma once

#include "providers/module.h"

/*
 * Sets the context's `artifacts_root`. Call it before any jail is prepared, since jails must hide
 * it.
 */
MUST_USE bool artifacts_find_root(struct module_context *context, struct span settings,
                                  struct error *error);

struct provider *artifacts_open(const struct module_context *context, struct span settings,
                                struct error *error);

/* `ws:git`: the real git, in a jail that shows it the workspace and the artifacts. */
#pragma once

#include "providers/module.h"

struct provider *git_open(const struct module_context *context, struct span settings,
                          struct error *error);

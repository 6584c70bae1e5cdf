/* `ws:container`: shell commands in a jail that shares the workspace. */
#pragma once

#include "providers/module.h"

struct provider *container_open(const struct module_context *context, struct span settings,
                                struct error *error);

/* A module of JavaScript or TypeScript source from the config, which guests import by its name. */
#pragma once

#include "providers/module.h"

/* `settings` is the source as a string, or `{ path | source, description? }`. */
struct provider *library_open(const struct module_context *context, const char *name,
                              struct span settings, struct error *error);

/* `node:fs`: the operations on which guest/capabilities builds Node's functions. */
#pragma once

#include "providers/module.h"

struct provider *files_open(const struct module_context *context, struct error *error);

/*
 * The config's `packages`: installed npm packages that programs can import. An import takes two
 * steps. The call `resolve` gives the digest of the code, and is recorded like any other. The code
 * itself then comes by `load_code`, which no journal records, and must have that digest.
 */
#pragma once

#include "providers/module.h"

/* `section` is a list of names, or {names, folder}. A package that is not installed is refused. */
struct provider *packages_open(const struct module_context *context, struct span section,
                               struct error *error);

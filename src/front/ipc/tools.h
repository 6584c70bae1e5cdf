/* The parent's list of tools, such as `my-shop:count`, as namespaces. */
#pragma once

#include "providers/host.h"

/* Adds a valid JSON array of {name, description?, inputSchema?}, or nothing, and seals the set. */
MUST_USE bool ipc_read_tools(struct host_set *set, struct span tools, struct error *error);

/* The protocol's guests have no global `fetch`, and a much used server has that name. */
static inline bool ipc_replaces_global(const char *ident)
{
    return strcmp(ident, "fetch") == 0;
}

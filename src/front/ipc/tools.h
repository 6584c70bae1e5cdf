/* The parent's list of tools, such as `my-shop:count`, as namespaces. */
#pragma once

#include "providers/host.h"

/* Adds a valid JSON array of {name, description?, inputSchema?}, or nothing, and seals the set. */
MUST_USE bool ipc_read_tools(struct host_set *set, struct span tools, struct error *error);

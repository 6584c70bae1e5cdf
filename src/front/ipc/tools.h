/* The parent's list of tools, such as `my-shop:count`, as namespaces. */
#pragma once

#include "providers/host.h"

/* Adds a valid JSON array of {name, description?, inputSchema?}, or nothing, and seals the set. */
MUST_USE bool ipc_read_tools(struct host_set *set, struct span tools, struct error *error);

/*
 * In the protocol a namespace hides a global of the same name, such as `crypto` or `fetch`. The
 * exceptions are classes and the like, which hutch's own guest code uses, and a few fixed names.
 */
bool ipc_replaces_global(const char *ident);

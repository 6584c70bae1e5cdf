/* `ws:container`: shell commands in a jail that shares the workspace. */
#pragma once

#include "providers/jail/call.h"

extern const struct jail_module_type container_module;

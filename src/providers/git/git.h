/* `ws:git`: the real git, in a jail that shows it the workspace and the artifacts. */
#pragma once

#include "providers/jail/call.h"

extern const struct jail_module_type git_module;

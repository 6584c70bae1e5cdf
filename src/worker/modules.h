/* Joins the engine's `import` to the guest runtime's resolvers, in guest/core/modules.ts. */
#pragma once

#include <quickjs.h>

void modules_install(JSRuntime *runtime);

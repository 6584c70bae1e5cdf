/* Joins the engine's `import` to the guest runtime's resolvers, in guest/core/modules.ts. */
#pragma once

#include <quickjs.h>
#include <stdbool.h>

void modules_install(JSRuntime *runtime);

/*
 * Between these two, a module that is compiled or read loads none of its imports. Their specifiers
 * are appended to `specifiers`, if that is an array.
 */
void modules_defer_imports(JSValueConst specifiers);
void modules_follow_imports(void);

/* Makes the module's `import.meta` inherit from `meta`. False if it threw. */
bool modules_set_meta(JSContext *js, JSValueConst module, JSValueConst meta);

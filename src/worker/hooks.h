/* The functions of the guest runtime that C calls. guest/core/host.ts has their types. */
#pragma once

#include <quickjs.h>

enum hook {
    HOOK_FRAME,
    HOOK_WARM_UP,
    HOOK_TRACK_REJECTION,
    HOOK_TO_PLAIN,
    HOOK_TO_BIGINT,
    HOOK_RESOLVE_MODULE,
    HOOK_LOAD_MODULE,
    HOOK_COUNT,
};

/* Takes each hook from the property of its name. */
void hooks_set(JSContext *js, JSValueConst hooks);
JSValue hook_call(JSContext *js, enum hook hook, int count, JSValueConst *arguments);

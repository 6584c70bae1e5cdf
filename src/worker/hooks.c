#include "worker/hooks.h"

static const char *const names[HOOK_COUNT] = {
    [HOOK_FRAME] = "handleFrame",
    [HOOK_WARM_UP] = "warmUp",
    [HOOK_TRACK_REJECTION] = "trackRejection",
    [HOOK_TO_PLAIN] = "toPlain",
    [HOOK_TO_BIGINT] = "toBigInt",
    [HOOK_RESOLVE_MODULE] = "resolveModule",
    [HOOK_LOAD_MODULE] = "loadModule",
};

static JSValue functions[HOOK_COUNT];

void hooks_set(JSContext *js, JSValueConst hooks)
{
    for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
        functions[hook] = JS_GetPropertyStr(js, hooks, names[hook]);
}

JSValue hook_call(JSContext *js, enum hook hook, int count, JSValueConst *arguments)
{
    return JS_Call(js, functions[hook], JS_UNDEFINED, count, arguments);
}

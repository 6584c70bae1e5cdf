/* An object's kind, as the engine knows it. guest/values/brands.ts documents each function. */
#include "worker/natives/natives.h"

static JSValue brand_of(JSContext *js, NATIVE_ARGUMENTS)
{
    if (!JS_IsObject(argv[0]))
        return JS_UNDEFINED;
    JSAtom name = JS_GetClassName(JS_GetRuntime(js), JS_GetClassID(argv[0]));
    JSValue brand = JS_AtomToString(js, name);
    JS_FreeAtom(js, name);
    return brand;
}

static JSValue proxy_parts(JSContext *js, NATIVE_ARGUMENTS)
{
    if (!JS_IsProxy(argv[0]))
        return JS_UNDEFINED;
    JSValue parts[] = {JS_GetProxyTarget(js, argv[0]), JS_GetProxyHandler(js, argv[0])};
    if (JS_IsException(parts[0])) {
        JS_FreeValue(js, JS_GetException(js));
        parts[0] = parts[1] = JS_NULL;
    }
    return JS_NewArrayFrom(js, COUNT_OF(parts), parts);
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("brandOf", 1, brand_of),
    JS_CFUNC_DEF("proxyParts", 1, proxy_parts),
};

const struct native_group natives_brands = {"brands", functions, COUNT_OF(functions)};

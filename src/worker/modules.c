#include "worker/modules.h"

#include <stdbool.h>

#include "worker/hooks.h"

static char *resolve(JSContext *js, const char *referrer, const char *specifier, void *unused)
{
    (void)unused;
    JSValue arguments[] = {JS_NewString(js, specifier), JS_NewString(js, referrer)};
    JSValue resolved = hook_call(js, HOOK_RESOLVE_MODULE, 2, arguments);
    const char *text = JS_IsException(resolved) ? NULL : JS_ToCString(js, resolved);
    char *name = text ? js_strdup(js, text) : NULL;
    JS_FreeCString(js, text);
    JS_FreeValue(js, resolved);
    JS_FreeValue(js, arguments[0]);
    JS_FreeValue(js, arguments[1]);
    return name;
}

/* Declares, or later gives values to, an export for each own property of the private value. */
static int list_exports(JSContext *js, JSModuleDef *module, bool with_values)
{
    JSValue exports = JS_GetModulePrivateValue(js, module);
    JSPropertyEnum *keys = NULL;
    uint32_t count = 0;
    int status =
        JS_GetOwnPropertyNames(js, &keys, &count, exports, JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY);
    for (uint32_t i = 0; status == 0 && i < count; i++) {
        const char *name = JS_AtomToCString(js, keys[i].atom);
        JSValue value = with_values ? JS_GetProperty(js, exports, keys[i].atom) : JS_UNDEFINED;
        if (!name || JS_IsException(value))
            status = -1;
        else
            status = with_values ? JS_SetModuleExport(js, module, name, value)
                                 : JS_AddModuleExport(js, module, name);
        JS_FreeCString(js, name);
    }
    JS_FreePropertyEnum(js, keys, count);
    JS_FreeValue(js, exports);
    return status;
}

static int set_exports(JSContext *js, JSModuleDef *module)
{
    return list_exports(js, module, true);
}

static JSModuleDef *from_exports(JSContext *js, const char *name, JSValueConst exports)
{
    JSModuleDef *module = JS_NewCModule(js, name, set_exports);
    if (!module)
        return NULL;
    JS_SetModulePrivateValue(js, module, JS_DupValue(js, exports));
    return list_exports(js, module, false) == 0 ? module : NULL;
}

static JSModuleDef *from_source(JSContext *js, const char *name, JSValueConst source)
{
    size_t size;
    const char *text = JS_ToCStringLen(js, &size, source);
    if (!text)
        return NULL;
    JSValue compiled =
        JS_Eval(js, text, size, name, JS_EVAL_TYPE_MODULE | JS_EVAL_FLAG_COMPILE_ONLY);
    JS_FreeCString(js, text);
    if (JS_IsException(compiled))
        return NULL;
    /* The context keeps a reference of its own. */
    JS_FreeValue(js, compiled);
    return JS_VALUE_GET_PTR(compiled);
}

static JSModuleDef *load(JSContext *js, const char *name, void *unused)
{
    (void)unused;
    JSValue argument = JS_NewString(js, name);
    JSValue content = hook_call(js, HOOK_LOAD_MODULE, 1, &argument);
    JSModuleDef *module = NULL;
    if (!JS_IsException(content))
        module =
            JS_IsString(content) ? from_source(js, name, content) : from_exports(js, name, content);
    JS_FreeValue(js, content);
    JS_FreeValue(js, argument);
    return module;
}

void modules_install(JSRuntime *runtime)
{
    JS_SetModuleLoaderFunc(runtime, resolve, load, NULL);
}

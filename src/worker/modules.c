#include "worker/modules.h"

#include "worker/hooks.h"

static struct {
    bool is_on;
    JSValueConst specifiers;
    uint32_t count;
} deferral;

/* The engine insists on some module, so the importer stands in for what it imports. */
static char *defer(JSContext *js, const char *referrer, const char *specifier)
{
    if (JS_IsArray(deferral.specifiers) &&
        JS_DefinePropertyValueUint32(js, deferral.specifiers, deferral.count++,
                                     JS_NewString(js, specifier), JS_PROP_C_W_E) < 0)
        return NULL;
    return js_strdup(js, referrer);
}

static char *resolve(JSContext *js, const char *referrer, const char *specifier, void *unused)
{
    (void)unused;
    if (deferral.is_on)
        return defer(js, referrer, specifier);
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

static JSModuleDef *load(JSContext *js, const char *name, void *unused)
{
    (void)unused;
    /* For an import with attributes, the engine does not take the importer as a stand-in. */
    if (deferral.is_on)
        return JS_NewCModule(js, name, set_exports);
    JSValue argument = JS_NewString(js, name);
    JSValue content = hook_call(js, HOOK_LOAD_MODULE, 1, &argument);
    JSModuleDef *module = NULL;
    /* The context keeps a reference of its own to a compiled module. */
    if (JS_VALUE_GET_TAG(content) == JS_TAG_MODULE)
        module = JS_VALUE_GET_PTR(content);
    else if (!JS_IsException(content))
        module = from_exports(js, name, content);
    JS_FreeValue(js, content);
    JS_FreeValue(js, argument);
    return module;
}

void modules_defer_imports(JSValueConst specifiers)
{
    deferral.is_on = true;
    deferral.specifiers = specifiers;
    deferral.count = 0;
}

void modules_follow_imports(void)
{
    deferral.is_on = false;
}

bool modules_set_meta(JSContext *js, JSValueConst module, JSValueConst meta)
{
    JSValue own = JS_GetImportMeta(js, JS_VALUE_GET_PTR(module));
    int status = JS_IsException(own) ? -1 : JS_SetPrototype(js, own, meta);
    JS_FreeValue(js, own);
    return status >= 0;
}

void modules_install(JSRuntime *runtime)
{
    JS_SetModuleLoaderFunc(runtime, resolve, load, NULL);
}

#include "worker/units.h"

#include <string.h>

#include "worker/natives/natives.h"

/* The `module` object of each unit that has been loaded, by name. */
static JSValue loaded;

static JSValue require_unit(JSContext *js, NATIVE_ARGUMENTS)
{
    const char *name = JS_ToCString(js, argv[0]);
    JSValue exports = name ? units_load(js, name) : JS_EXCEPTION;
    JS_FreeCString(js, name);
    return exports;
}

/* A unit evaluates to `function (module, loadUnit, loadNatives)`. */
static JSValue evaluate(JSContext *js, const struct unit *unit, JSValueConst module)
{
    JSValue code =
        JS_ReadObject(js, unit->start, (size_t)(unit->end - unit->start), JS_READ_OBJ_BYTECODE);
    JSValue body = JS_IsException(code) ? code : JS_EvalFunction(js, code);
    if (JS_IsException(body))
        return body;
    JSValue arguments[] = {module, JS_NewCFunction(js, require_unit, "loadUnit", 1),
                           JS_NewCFunction(js, natives_load, "loadNatives", 1)};
    JSValue outcome = JS_Call(js, body, JS_UNDEFINED, COUNT_OF(arguments), arguments);
    JS_FreeValue(js, arguments[1]);
    JS_FreeValue(js, arguments[2]);
    JS_FreeValue(js, body);
    return outcome;
}

static JSValue load_module(JSContext *js, const char *name)
{
    const struct unit *unit = unit_table;
    while (unit->name && strcmp(unit->name, name) != 0)
        unit++;
    if (!unit->name)
        return JS_ThrowInternalError(js, "there is no unit named %s", name);

    /* Registered first, so that units which import each other see each other's exports so far. */
    JSValue module = JS_NewObjectProto(js, JS_NULL);
    JS_SetPropertyStr(js, module, "exports", JS_NewObject(js));
    JS_SetPropertyStr(js, loaded, name, JS_DupValue(js, module));
    JSValue outcome = evaluate(js, unit, module);
    if (JS_IsException(outcome)) {
        JS_SetPropertyStr(js, loaded, name, JS_UNDEFINED);
        JS_FreeValue(js, module);
        return outcome;
    }
    JS_FreeValue(js, outcome);
    return module;
}

JSValue units_load(JSContext *js, const char *name)
{
    if (!JS_IsObject(loaded))
        loaded = JS_NewObjectProto(js, JS_NULL);
    JSValue module = JS_GetPropertyStr(js, loaded, name);
    if (JS_IsUndefined(module))
        module = load_module(js, name);
    if (JS_IsException(module))
        return module;
    JSValue exports = JS_GetPropertyStr(js, module, "exports");
    JS_FreeValue(js, module);
    return exports;
}

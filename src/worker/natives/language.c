/* Outlines, modules and frozen prototypes. guest/core/language.ts documents each function. */
#include "base/nearest.h"
#include "worker/modules.h"
#include "worker/natives/natives.h"
#include "worker/outline/outline.h"

struct parts {
    JSContext *js;
    JSValue array;
    uint32_t length;
    /* One place in the source, as UTF-8 and as an index into the string. */
    const char *cursor;
    int32_t index;
};

static int32_t utf16_units(char byte)
{
    return (byte & 0xC0) == 0x80 ? 0 : (byte & 0xF8) == 0xF0 ? 2 : 1;
}

static int32_t index_of(struct parts *parts, const char *place)
{
    while (parts->cursor < place)
        parts->index += utf16_units(*parts->cursor++);
    while (parts->cursor > place)
        parts->index -= utf16_units(*--parts->cursor);
    return parts->index;
}

static void append_number(struct parts *parts, int32_t number)
{
    JS_DefinePropertyValueUint32(parts->js, parts->array, parts->length++,
                                 JS_NewInt32(parts->js, number), JS_PROP_C_W_E);
}

static void append_part(void *owner, enum part_kind kind, struct span text)
{
    append_number(owner, (int32_t)kind);
    append_number(owner, index_of(owner, text.data));
    append_number(owner, index_of(owner, text.data + text.size));
}

static JSValue outline(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span source;
    source.data = JS_ToCStringLen(js, &source.size, argv[0]);
    if (!source.data)
        return JS_EXCEPTION;
    struct parts parts = {js, JS_NewArray(js), .cursor = source.data};
    bool is_sure = outline_parse(source, append_part, &parts);
    JS_FreeCString(js, source.data);
    if (is_sure)
        return parts.array;
    JS_FreeValue(js, parts.array);
    return JS_UNDEFINED;
}

static JSValue compile_module(JSContext *js, NATIVE_ARGUMENTS)
{
    JSValue module =
        natives_evaluate(js, argv[0], argv[1], JS_EVAL_TYPE_MODULE | JS_EVAL_FLAG_COMPILE_ONLY);
    if (JS_IsException(module) || !JS_IsObject(argv[2]) || modules_set_meta(js, module, argv[2]))
        return module;
    JS_FreeValue(js, module);
    return JS_EXCEPTION;
}

static JSValue run_module(JSContext *js, NATIVE_ARGUMENTS)
{
    return JS_EvalFunction(js, JS_DupValue(js, argv[0]));
}

static JSValue exports_of(JSContext *js, NATIVE_ARGUMENTS)
{
    if (JS_VALUE_GET_TAG(argv[0]) != JS_TAG_MODULE)
        return JS_ThrowTypeError(js, "not a module");
    return JS_GetModuleNamespace(js, JS_VALUE_GET_PTR(argv[0]));
}

static JSValue is_fulfilled(JSContext *js, NATIVE_ARGUMENTS)
{
    JSPromiseStateEnum state = JS_PromiseState(js, argv[0]);
    if (state == JS_PROMISE_REJECTED)
        return JS_Throw(js, JS_PromiseResult(js, argv[0]));
    return JS_NewBool(js, state == JS_PROMISE_FULFILLED);
}

static JSValue settled_value(JSContext *js, NATIVE_ARGUMENTS)
{
    return JS_PromiseResult(js, argv[0]);
}

/* The getter and the setter of an inherited property. `data` is its value, then its key. */
static JSValue access_inherited(JSContext *js, NATIVE_ARGUMENTS, int magic, JSValue *data)
{
    (void)magic;
    if (argc == 0)
        return JS_DupValue(js, data[0]);
    JSAtom key = JS_ValueToAtom(js, data[1]);
    int status = JS_DefinePropertyValue(js, self, key, JS_DupValue(js, argv[0]),
                                        JS_PROP_C_W_E | JS_PROP_THROW);
    JS_FreeAtom(js, key);
    return status < 0 ? JS_EXCEPTION : JS_UNDEFINED;
}

/* A read-only property would also forbid assigning its name on every object that inherits it. */
static int freeze_property(JSContext *js, JSValueConst object, JSAtom key)
{
    JSPropertyDescriptor property;
    int status = JS_GetOwnProperty(js, &property, object, key);
    if (status <= 0)
        return status;
    int flags = JS_PROP_HAS_CONFIGURABLE;
    JSValue accessor = JS_UNDEFINED;
    if ((property.flags & JS_PROP_WRITABLE) && (property.flags & JS_PROP_CONFIGURABLE)) {
        JSValue data[] = {property.value, JS_AtomToValue(js, key)};
        accessor = JS_NewCFunctionData(js, access_inherited, 0, 0, COUNT_OF(data), data);
        JS_FreeValue(js, data[1]);
        flags |= JS_PROP_HAS_GET | JS_PROP_HAS_SET;
    } else if (property.flags & JS_PROP_WRITABLE) {
        flags |= JS_PROP_HAS_WRITABLE;
    }
    status = JS_DefineProperty(js, object, key, JS_UNDEFINED, accessor, accessor, flags);
    JS_FreeValue(js, accessor);
    JS_FreeValue(js, property.value);
    JS_FreeValue(js, property.getter);
    JS_FreeValue(js, property.setter);
    return status;
}

static JSValue freeze_prototype(JSContext *js, NATIVE_ARGUMENTS)
{
    JSPropertyEnum *keys;
    uint32_t count;
    if (JS_GetOwnPropertyNames(js, &keys, &count, argv[0], JS_GPN_STRING_MASK | JS_GPN_SYMBOL_MASK))
        return JS_EXCEPTION;
    int status = JS_PreventExtensions(js, argv[0]);
    for (uint32_t i = 0; status >= 0 && i < count; i++)
        status = freeze_property(js, argv[0], keys[i].atom);
    JS_FreePropertyEnum(js, keys, count);
    return status < 0 ? JS_EXCEPTION : JS_UNDEFINED;
}

static JSValue set_error_hooks(JSContext *js, NATIVE_ARGUMENTS)
{
    JS_SetErrorHooks(js, argv[0], argv[1]);
    return JS_UNDEFINED;
}

static JSValue clone_plain_data(JSContext *js, NATIVE_ARGUMENTS)
{
    JSValue copy = JS_ClonePlainData(js, argv[0]);
    return JS_IsUninitialized(copy) ? JS_UNDEFINED : copy;
}

static JSValue copy_iterator(JSContext *js, NATIVE_ARGUMENTS)
{
    return JS_CopyMapIterator(js, argv[0]);
}

static JSValue distance(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span a, b;
    a.data = JS_ToCStringLen(js, &a.size, argv[0]);
    b.data = a.data ? JS_ToCStringLen(js, &b.size, argv[1]) : NULL;
    JSValue edits = b.data ? JS_NewFloat64(js, (double)nearest_distance(a, b)) : JS_EXCEPTION;
    JS_FreeCString(js, a.data);
    JS_FreeCString(js, b.data);
    return edits;
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("outline", 1, outline),
    JS_CFUNC_DEF("compileModule", 3, compile_module),
    JS_CFUNC_DEF("runModule", 1, run_module),
    JS_CFUNC_DEF("exportsOf", 1, exports_of),
    JS_CFUNC_DEF("isFulfilled", 1, is_fulfilled),
    JS_CFUNC_DEF("settledValue", 1, settled_value),
    JS_CFUNC_DEF("freezePrototype", 1, freeze_prototype),
    JS_CFUNC_DEF("setErrorHooks", 2, set_error_hooks),
    JS_CFUNC_DEF("clonePlainData", 1, clone_plain_data),
    JS_CFUNC_DEF("copyIterator", 1, copy_iterator),
    JS_CFUNC_DEF("distance", 2, distance),
};

const struct native_group natives_language = {"language", functions, COUNT_OF(functions)};

#include "worker/natives/natives.h"

static const struct native_group *const groups[] = {
    &natives_brands,      &natives_bytecode,  &natives_bytes,     &natives_converters,
    &natives_hashes,      &natives_host,      &natives_intl_date, &natives_intl_locale,
    &natives_intl_number, &natives_intl_text, &natives_language,  &natives_url,
    &natives_zlib,
};

JSValue natives_load(JSContext *js, NATIVE_ARGUMENTS)
{
    const char *name = JS_ToCString(js, argv[0]);
    if (!name)
        return JS_EXCEPTION;
    size_t index = 0;
    while (index < COUNT_OF(groups) && strcmp(groups[index]->name, name) != 0)
        index++;
    JS_FreeCString(js, name);
    if (index == COUNT_OF(groups))
        return JS_ThrowInternalError(js, "there is no such group of natives");
    JSValue object = JS_NewObjectProto(js, JS_NULL);
    JS_SetPropertyFunctionList(js, object, groups[index]->functions, (int)groups[index]->count);
    return object;
}

JSValue natives_evaluate(JSContext *js, JSValueConst source, JSValueConst name, int flags)
{
    size_t size;
    const char *text = JS_ToCStringLen(js, &size, source);
    const char *file = text ? JS_ToCString(js, name) : NULL;
    JSValue value = file ? JS_Eval(js, text, size, file, flags) : JS_EXCEPTION;
    JS_FreeCString(js, file);
    JS_FreeCString(js, text);
    /* Source that is past one of the compiler's limits is the program's fault, and is reported. */
    JS_ResetUncatchableError(js);
    return value;
}

bool natives_get_bytes(JSContext *js, JSValueConst value, struct span *bytes)
{
    size_t offset = 0, size = SIZE_MAX, whole;
    JSValue buffer = JS_IsArrayBuffer(value)
                         ? JS_DupValue(js, value)
                         : JS_GetTypedArrayBuffer(js, value, &offset, &size, NULL);
    const uint8_t *data = JS_IsException(buffer) ? NULL : JS_GetArrayBuffer(js, &whole, buffer);
    JS_FreeValue(js, buffer);
    if (!data)
        return false;
    *bytes = span_after((struct span){(const char *)data, whole}, offset);
    if (size < bytes->size)
        bytes->size = size;
    return true;
}

/* Between strings and bytes. guest/web/bytes.ts documents each function. */
#include <unicode/ustring.h>

#include "worker/arena.h"
#include "worker/natives/natives.h"

static JSValue decode_utf8(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span bytes;
    if (!natives_get_bytes(js, argv[0], &bytes))
        return JS_EXCEPTION;
    /* No character has more UTF-16 units than UTF-8 bytes. */
    UChar *units = arena_allocate((bytes.size + 1) * sizeof *units);
    int32_t count = 0;
    u_strFromUTF8WithSub(units, (int32_t)bytes.size, &count, bytes.data, (int32_t)bytes.size,
                         0xFFFD, NULL, &(UErrorCode){U_ZERO_ERROR});
    JSValue text = JS_NewStringUTF16(js, units, (size_t)count);
    arena_free(units);
    return text;
}

static JSValue is_utf8(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span bytes;
    if (!natives_get_bytes(js, argv[0], &bytes))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8(NULL, 0, NULL, bytes.data, (int32_t)bytes.size, &status);
    return JS_NewBool(js, status != U_INVALID_CHAR_FOUND);
}

static JSValue encode_utf8(JSContext *js, NATIVE_ARGUMENTS)
{
    size_t size;
    const char *text = JS_ToCStringLen(js, &size, argv[0]);
    JSValue bytes = text ? JS_NewArrayBufferCopy(js, (const uint8_t *)text, size) : JS_EXCEPTION;
    JS_FreeCString(js, text);
    return bytes;
}

/* Makes a string with one code unit for every `width` bytes, which are little-endian. */
static JSValue decode_units(JSContext *js, NATIVE_ARGUMENTS, int width)
{
    struct span bytes;
    if (!natives_get_bytes(js, argv[0], &bytes))
        return JS_EXCEPTION;
    size_t count = bytes.size / (size_t)width;
    const uint8_t *from = (const uint8_t *)bytes.data;
    uint16_t *units = arena_allocate((count + 1) * sizeof *units);
    for (size_t i = 0; i < count; i++, from += width)
        units[i] = (uint16_t)(width == 1 ? from[0] : from[0] | from[1] << 8);
    JSValue text = JS_NewStringUTF16(js, units, count);
    arena_free(units);
    return text;
}

/* Gives the low `width` bytes of each code unit. */
static JSValue encode_units(JSContext *js, NATIVE_ARGUMENTS, int width)
{
    size_t count;
    const uint16_t *units = JS_ToCStringLenUTF16(js, &count, argv[0]);
    if (!units)
        return JS_EXCEPTION;
    /* The machine is little-endian, so for UTF-16 a copy is all that it takes. */
    size_t size = count * (size_t)width;
    JSValue buffer = JS_NewArrayBufferCopy(js, (const uint8_t *)units, size);
    uint8_t *bytes =
        width == 1 && !JS_IsException(buffer) ? JS_GetArrayBuffer(js, &size, buffer) : NULL;
    for (size_t i = 0; bytes && i < count; i++)
        bytes[i] = (uint8_t)units[i];
    JS_FreeCStringUTF16(js, units);
    return buffer;
}

static JSValue compare(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span a, b;
    if (!natives_get_bytes(js, argv[0], &a) || !natives_get_bytes(js, argv[1], &b))
        return JS_EXCEPTION;
    int order = span_compare(a, b);
    return JS_NewInt32(js, (order > 0) - (order < 0));
}

static JSValue find(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span whole, part;
    if (!natives_get_bytes(js, argv[0], &whole) || !natives_get_bytes(js, argv[1], &part))
        return JS_EXCEPTION;
    const char *found = memmem(whole.data, whole.size, part.data, part.size);
    return JS_NewInt64(js, found ? found - whole.data : -1);
}

static JSValue detach(JSContext *js, NATIVE_ARGUMENTS)
{
    JS_DetachArrayBuffer(js, argv[0]);
    return JS_UNDEFINED;
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("encodeUtf8", 1, encode_utf8),
    JS_CFUNC_MAGIC_DEF("encodeLatin1", 1, encode_units, 1),
    JS_CFUNC_MAGIC_DEF("encodeUtf16", 1, encode_units, 2),
    JS_CFUNC_DEF("decodeUtf8", 1, decode_utf8),
    JS_CFUNC_MAGIC_DEF("decodeLatin1", 1, decode_units, 1),
    JS_CFUNC_MAGIC_DEF("decodeUtf16", 1, decode_units, 2),
    JS_CFUNC_DEF("isUtf8", 1, is_utf8),
    JS_CFUNC_DEF("compare", 2, compare),
    JS_CFUNC_DEF("find", 2, find),
    JS_CFUNC_DEF("detach", 1, detach),
};

const struct native_group natives_bytes = {"bytes", functions, COUNT_OF(functions)};

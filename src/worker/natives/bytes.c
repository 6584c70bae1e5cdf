/* Between strings and bytes. guest/web/bytes.ts documents each function. */
#include <nettle/base16.h>
#include <nettle/base64.h>

#include "base/utf8.h"
#include "worker/natives/natives.h"

/* Appends what `input` becomes. */
typedef void converter(struct buf *out, struct span input);

/* Bytes to a string. The converter writes WTF-8. */
static JSValue make_string(JSContext *js, JSValueConst value, converter *convert)
{
    struct span bytes;
    if (!natives_get_bytes(js, value, &bytes))
        return JS_EXCEPTION;
    AUTO_BUF struct buf out = {0};
    convert(&out, bytes);
    return out.failed ? JS_ThrowOutOfMemory(js) : JS_NewStringLen(js, buf_text(&out), out.size);
}

/* A string to an ArrayBuffer. The converter reads WTF-8. */
static JSValue make_bytes(JSContext *js, JSValueConst value, converter *convert)
{
    struct span text;
    text.data = JS_ToCStringLen(js, &text.size, value);
    if (!text.data)
        return JS_EXCEPTION;
    AUTO_BUF struct buf out = {0};
    convert(&out, text);
    JS_FreeCString(js, text.data);
    if (out.failed)
        return JS_ThrowOutOfMemory(js);
    return JS_NewArrayBufferCopy(js, (const uint8_t *)buf_text(&out), out.size);
}

/*
 * The size of the character that starts `text`. If it is malformed, the size of what one U+FFFD
 * replaces: the longest run of bytes that could have begun a character, and at least one.
 */
static size_t measure_utf8(struct span text, bool *valid)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    uint8_t lead = bytes[0];
    *valid = lead < 0x80;
    if (lead < 0xC2 || lead > 0xF4)
        return 1;
    size_t needed = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    size_t size = 1;
    for (; size < needed && size < text.size && bytes[size] >= low && bytes[size] <= high; size++) {
        low = 0x80;
        high = 0xBF;
    }
    *valid = size == needed;
    return size;
}

static size_t count_valid_utf8(struct span text)
{
    size_t at = 0;
    while (at < text.size) {
        bool valid = (uint8_t)text.data[at] < 0x80;
        size_t size = valid ? 1 : measure_utf8(span_after(text, at), &valid);
        if (!valid)
            break;
        at += size;
    }
    return at;
}

static void mend_utf8(struct buf *out, struct span bytes)
{
    for (;;) {
        size_t size = count_valid_utf8(bytes);
        buf_append_bytes(out, bytes.data, size);
        bytes = span_after(bytes, size);
        if (!bytes.size)
            return;
        bool valid;
        utf8_append(out, UTF8_REPLACEMENT);
        bytes = span_after(bytes, measure_utf8(bytes, &valid));
    }
}

static JSValue is_utf8(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span bytes;
    if (!natives_get_bytes(js, argv[0], &bytes))
        return JS_EXCEPTION;
    return JS_NewBool(js, count_valid_utf8(bytes) == bytes.size);
}

static JSValue decode_utf8(JSContext *js, NATIVE_ARGUMENTS)
{
    struct span bytes;
    if (!natives_get_bytes(js, argv[0], &bytes))
        return JS_EXCEPTION;
    if (count_valid_utf8(bytes) == bytes.size)
        return JS_NewStringLen(js, bytes.data, bytes.size);
    return make_string(js, argv[0], mend_utf8);
}

/* Half a surrogate pair is all that can be wrong with WTF-8, and it takes three bytes. */
static void replace_surrogates(struct buf *out, struct span text)
{
    for (;;) {
        size_t size = count_valid_utf8(text);
        buf_append_bytes(out, text.data, size);
        if (size == text.size)
            return;
        utf8_append(out, UTF8_REPLACEMENT);
        text = span_after(text, size + 3);
    }
}

/* Appends the low `width` bytes of each UTF-16 code unit. */
static void append_code_units(struct buf *out, struct span text, size_t width)
{
    uint32_t point;
    for (size_t size; (size = utf8_decode(text, &point)) != 0; text = span_after(text, size)) {
        if (point > 0xFFFF) {
            uint32_t lead = 0xD7C0 + (point >> 10);
            buf_append_bytes(out, (uint8_t[]){(uint8_t)lead, (uint8_t)(lead >> 8)}, width);
            point = 0xDC00 | (point & 0x3FF);
        }
        buf_append_bytes(out, (uint8_t[]){(uint8_t)point, (uint8_t)(point >> 8)}, width);
    }
}

static void write_latin1(struct buf *out, struct span text)
{
    append_code_units(out, text, 1);
}

static void write_utf16(struct buf *out, struct span text)
{
    append_code_units(out, text, 2);
}

static void read_latin1(struct buf *out, struct span bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        utf8_append(out, (uint8_t)bytes.data[i]);
}

static void read_utf16(struct buf *out, struct span bytes)
{
    for (size_t i = 0; i + 1 < bytes.size; i += 2)
        utf8_append(out, (uint8_t)bytes.data[i] | (uint32_t)(uint8_t)bytes.data[i + 1] << 8);
}

static void write_base64(struct buf *out, struct span bytes)
{
    size_t size = BASE64_ENCODE_RAW_LENGTH(bytes.size);
    char *room = buf_reserve(out, size);
    if (!room)
        return;
    base64_encode_raw(room, bytes.size, (const uint8_t *)bytes.data);
    buf_commit(out, size);
}

static void read_base64(struct buf *out, struct span text)
{
    uint8_t *room = (uint8_t *)buf_reserve(out, BASE64_DECODE_LENGTH(text.size));
    if (!room)
        return;
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);
    size_t size = 0;
    for (size_t i = 0; i < text.size && text.data[i] != '='; i++) {
        char digit = text.data[i];
        if (digit == '-' || digit == '_')
            digit = digit == '-' ? '+' : '/';
        size += base64_decode_single(&decoder, room + size, digit) > 0;
    }
    buf_commit(out, size);
}

static void write_hex(struct buf *out, struct span bytes)
{
    char *room = buf_reserve(out, BASE16_ENCODE_LENGTH(bytes.size));
    if (!room)
        return;
    base16_encode_update(room, bytes.size, (const uint8_t *)bytes.data);
    buf_commit(out, BASE16_ENCODE_LENGTH(bytes.size));
}

static void read_hex(struct buf *out, struct span text)
{
    uint8_t *room = (uint8_t *)buf_reserve(out, BASE16_DECODE_LENGTH(text.size));
    if (!room)
        return;
    struct base16_decode_ctx decoder;
    base16_decode_init(&decoder);
    size_t size = 0;
    while (size < text.size / 2 &&
           base16_decode_single(&decoder, room + size, text.data[size * 2]) == 0 &&
           base16_decode_single(&decoder, room + size, text.data[size * 2 + 1]) == 1)
        size++;
    buf_commit(out, size);
}

enum format {
    FORMAT_UTF8,
    FORMAT_LATIN1,
    FORMAT_UTF16,
    FORMAT_BASE64,
    FORMAT_HEX
};

static JSValue to_bytes(JSContext *js, NATIVE_ARGUMENTS, int format)
{
    static converter *const converters[] = {
        [FORMAT_UTF8] = replace_surrogates,
        [FORMAT_LATIN1] = write_latin1,
        [FORMAT_UTF16] = write_utf16,
        [FORMAT_BASE64] = read_base64,
        [FORMAT_HEX] = read_hex,
    };
    return make_bytes(js, argv[0], converters[format]);
}

static JSValue to_string(JSContext *js, NATIVE_ARGUMENTS, int format)
{
    static converter *const converters[] = {
        [FORMAT_LATIN1] = read_latin1,
        [FORMAT_UTF16] = read_utf16,
        [FORMAT_BASE64] = write_base64,
        [FORMAT_HEX] = write_hex,
    };
    return make_string(js, argv[0], converters[format]);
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
    JS_CFUNC_MAGIC_DEF("encodeUtf8", 1, to_bytes, FORMAT_UTF8),
    JS_CFUNC_MAGIC_DEF("encodeLatin1", 1, to_bytes, FORMAT_LATIN1),
    JS_CFUNC_MAGIC_DEF("encodeUtf16", 1, to_bytes, FORMAT_UTF16),
    JS_CFUNC_MAGIC_DEF("fromBase64", 1, to_bytes, FORMAT_BASE64),
    JS_CFUNC_MAGIC_DEF("fromHex", 1, to_bytes, FORMAT_HEX),
    JS_CFUNC_DEF("decodeUtf8", 1, decode_utf8),
    JS_CFUNC_MAGIC_DEF("decodeLatin1", 1, to_string, FORMAT_LATIN1),
    JS_CFUNC_MAGIC_DEF("decodeUtf16", 1, to_string, FORMAT_UTF16),
    JS_CFUNC_MAGIC_DEF("toBase64", 1, to_string, FORMAT_BASE64),
    JS_CFUNC_MAGIC_DEF("toHex", 1, to_string, FORMAT_HEX),
    JS_CFUNC_DEF("isUtf8", 1, is_utf8),
    JS_CFUNC_DEF("compare", 2, compare),
    JS_CFUNC_DEF("find", 2, find),
    JS_CFUNC_DEF("detach", 1, detach),
};

const struct native_group natives_bytes = {"bytes", functions, COUNT_OF(functions)};

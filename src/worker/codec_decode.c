/*
 * The supervisor has validated all the JSON that it sends, so this parser only builds. Beside the
 * engine's own it keeps large integers whole, and looks a repeated key up once.
 */
#include "base/scan.h"
#include "worker/codec.h"
#include "worker/hooks.h"
#include "worker/port.h"

#define MAX_SAFE_INTEGER ((UINT64_C(1) << 53) - 1)
#define KEY_SLOTS 64

struct decoder {
    JSContext *js;
    const char *at, *end;
    struct buf scratch;
    struct known_key {
        struct span quoted;
        JSAtom atom;
    } keys[KEY_SLOTS];
};

static JSValue decode(struct decoder *decoder);

/* Steps over space and one separator. Returns the byte that follows, or 0 at the end. */
static char next_token(struct decoder *decoder)
{
    const char *at = decoder->at;
    while (at < decoder->end && (*at <= ' ' || *at == ',' || *at == ':'))
        at++;
    decoder->at = at;
    if (at == decoder->end)
        return 0;
    return *at;
}

static JSValue unescape(struct decoder *decoder, struct span quoted)
{
    buf_truncate(&decoder->scratch, 0);
    scan_string(quoted, &decoder->scratch);
    if (decoder->scratch.failed)
        port_exit_out_of_memory();
    return JS_NewStringLen(decoder->js, decoder->scratch.data, decoder->scratch.size);
}

static JSValue decode_string(struct decoder *decoder)
{
    const char *quote = decoder->at, *stop = scan_skip_plain(quote + 1, decoder->end);
    bool is_plain = stop < decoder->end && *stop == '"';
    decoder->at = is_plain ? stop + 1 : scan_skip_string(quote, decoder->end);
    struct span quoted = span_between(quote, decoder->at);
    if (!is_plain && memchr(quoted.data, '\\', quoted.size))
        return unescape(decoder, quoted);
    return JS_NewStringLen(decoder->js, quoted.data + 1, quoted.size - 2);
}

static JSAtom decode_key(struct decoder *decoder)
{
    JSValue text = decode_string(decoder);
    JSAtom atom = JS_ValueToAtom(decoder->js, text);
    JS_FreeValue(decoder->js, text);
    return atom;
}

/* A new reference, since decoding the member's value may evict the key. */
static JSAtom take_key(struct decoder *decoder)
{
    const char *quote = decoder->at, *stop = scan_skip_plain(quote + 1, decoder->end);
    if (stop == decoder->end || *stop != '"')
        return decode_key(decoder);
    struct span quoted = span_between(quote, stop + 1);
    size_t hash = quoted.size * 7 + (size_t)quote[1] * 3 + (size_t)stop[-1];
    struct known_key *known = &decoder->keys[hash % KEY_SLOTS];
    if (!span_equals(known->quoted, quoted)) {
        JS_FreeAtom(decoder->js, known->atom);
        *known = (struct known_key){quoted, decode_key(decoder)};
    }
    decoder->at = stop + 1;
    return JS_DupAtom(decoder->js, known->atom);
}

/* Steps past the container's end, if that is next. */
static bool has_more(struct decoder *decoder)
{
    char token = next_token(decoder);
    if (token != ']' && token != '}')
        return token != 0;
    decoder->at++;
    return false;
}

/* Takes over the key. */
static bool decode_into(struct decoder *decoder, JSValueConst container, JSAtom key)
{
    JSValue value = decode(decoder);
    bool defined = !JS_IsException(value) &&
                   JS_DefinePropertyValue(decoder->js, container, key, value, JS_PROP_C_W_E) >= 0;
    JS_FreeAtom(decoder->js, key);
    return defined;
}

static JSValue abandon(struct decoder *decoder, JSValue container)
{
    JS_FreeValue(decoder->js, container);
    return JS_EXCEPTION;
}

static JSValue decode_array(struct decoder *decoder)
{
    JSValue array = JS_NewArray(decoder->js);
    decoder->at++;
    for (uint32_t index = 0; has_more(decoder); index++)
        if (!decode_into(decoder, array, JS_NewAtomUInt32(decoder->js, index)))
            return abandon(decoder, array);
    return array;
}

static JSValue decode_object(struct decoder *decoder)
{
    JSValue object = JS_NewObject(decoder->js);
    for (decoder->at++; has_more(decoder);) {
        JSAtom key = take_key(decoder);
        if (!decode_into(decoder, object, key))
            return abandon(decoder, object);
    }
    return object;
}

/* Decodes a number that has too many digits, or an exponent, for one exact division. */
static JSValue decode_long_number(struct decoder *decoder, struct span digits, bool is_integer)
{
    JSValue text = JS_NewStringLen(decoder->js, digits.data, digits.size);
    double number = 0;
    JSValue value = is_integer ? hook_call(decoder->js, HOOK_TO_BIGINT, 1, &text)
                    : JS_ToFloat64(decoder->js, &number, text) == 0
                        ? JS_NewNumber(decoder->js, number)
                        : JS_EXCEPTION;
    JS_FreeValue(decoder->js, text);
    return value;
}

static JSValue decode_number(struct decoder *decoder)
{
    static const double powers[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    const char *start = decoder->at, *point = NULL, *at = start + (*start == '-');
    uint64_t mantissa = 0;
    bool has_exponent = false;
    for (; at < decoder->end; at++) {
        if (*at >= '0' && *at <= '9')
            mantissa =
                mantissa <= MAX_SAFE_INTEGER ? mantissa * 10 + (uint64_t)(*at - '0') : mantissa;
        else if (*at == '.')
            point = at;
        else if (*at == 'e' || *at == 'E' || *at == '+' || *at == '-')
            has_exponent = true;
        else
            break;
    }
    decoder->at = at;
    size_t decimals = point ? (size_t)(at - point - 1) : 0;
    if (has_exponent || mantissa > MAX_SAFE_INTEGER || decimals >= COUNT_OF(powers))
        return decode_long_number(decoder, span_between(start, at), !point && !has_exponent);
    /* Both operands are exact, so the quotient is correctly rounded. */
    double number = (double)mantissa / powers[decimals];
    return JS_NewNumber(decoder->js, *start == '-' ? -number : number);
}

static JSValue decode(struct decoder *decoder)
{
    char token = next_token(decoder);
    switch (token) {
    case 0:
        return JS_UNDEFINED;
    case '"':
        return decode_string(decoder);
    case '[':
        return decode_array(decoder);
    case '{':
        return decode_object(decoder);
    case 'n':
        decoder->at += strlen("null");
        return JS_NULL;
    case 't':
    case 'f':
        decoder->at += strlen(token == 't' ? "true" : "false");
        return JS_NewBool(decoder->js, token == 't');
    default:
        return decode_number(decoder);
    }
}

JSValue codec_decode(JSContext *js, struct span json)
{
    if (json.size == 0)
        return JS_UNDEFINED;
    struct decoder decoder = {.js = js, .at = json.data, .end = json.data + json.size};
    JSValue value = decode(&decoder);
    for (size_t i = 0; i < KEY_SLOTS; i++)
        if (decoder.keys[i].atom != JS_ATOM_NULL)
            JS_FreeAtom(js, decoder.keys[i].atom);
    buf_free(&decoder.scratch);
    return value;
}

JSValue codec_decode_frame(JSContext *js, const struct frame *frame)
{
    static const char *const names[] = {"kind", "flags", "id", "target", "value", "bytes"};
    static JSAtom keys[COUNT_OF(names)];

    JSValue value = codec_decode(js, frame->value.json);
    if (JS_IsException(value))
        return value;
    struct span bytes = frame->value.bytes;
    JSValue fields[] = {
        JS_NewUint32(js, frame->kind),
        JS_NewUint32(js, frame->flags),
        JS_NewUint32(js, frame->id),
        JS_NewUint32(js, frame->target),
        value,
        bytes.data ? JS_NewArrayBufferCopy(js, (const uint8_t *)bytes.data, bytes.size)
                   : JS_UNDEFINED,
    };
    JSValue object = JS_NewObjectProto(js, JS_NULL);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (keys[i] == JS_ATOM_NULL)
            keys[i] = JS_NewAtom(js, names[i]);
        JS_DefinePropertyValue(js, object, keys[i], fields[i], JS_PROP_C_W_E);
    }
    return object;
}

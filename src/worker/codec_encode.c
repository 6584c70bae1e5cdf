#include <math.h>

#include "base/emit.h"
#include "base/scan.h"
#include "worker/codec.h"
#include "worker/hooks.h"
#include "worker/port.h"

/* Leaves room for the envelopes that a value travels in. */
#define MAX_DEPTH (SCAN_MAX_DEPTH - 100)

struct codec_builtins codec_builtins;

/* One value on the way down from the root. */
struct step {
    const struct step *parent;
    JSValueConst value;
    JSAtom key;     /* under which the parent holds it; JS_ATOM_NULL in an array */
    uint32_t index; /* in an array */
    unsigned depth;
};

static bool encode(JSContext *js, const struct step *step, struct buf *out);

void codec_prepare(JSContext *js)
{
    JSValue object = JS_NewObject(js), array = JS_NewArray(js);
    JSValue global = JS_GetGlobalObject(js), symbol = JS_GetPropertyStr(js, global, "Symbol");
    JSValue tag = JS_GetPropertyStr(js, symbol, "toStringTag");
    codec_builtins = (struct codec_builtins){
        .object_class = JS_GetClassID(object),
        .array_class = JS_GetClassID(array),
        .object_prototype = JS_GetPrototype(js, object),
        .array_prototype = JS_GetPrototype(js, array),
        .to_json = JS_NewAtom(js, "toJSON"),
        .to_string_tag = JS_ValueToAtom(js, tag),
        .length = JS_NewAtom(js, "length"),
    };
    JSValue held[] = {object, array, global, symbol, tag};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        JS_FreeValue(js, held[i]);
}

static void append_path(JSContext *js, const struct step *step, struct buf *path)
{
    if (!step->parent) {
        buf_append(path, SPAN("value"));
        return;
    }
    append_path(js, step->parent, path);
    if (step->key == JS_ATOM_NULL) {
        buf_printf(path, "[%u]", step->index);
        return;
    }
    const char *key = JS_AtomToCString(js, step->key);
    buf_printf(path, ".%.64s", key ? key : "?");
    JS_FreeCString(js, key);
}

static bool throw_clone_error(JSContext *js, const struct step *step, const char *problem)
{
    AUTO_BUF struct buf message = {0};
    append_path(js, step, &message);
    if (message.size > 256) {
        buf_truncate(&message, 256);
        buf_append(&message, SPAN("..."));
    }
    buf_printf(&message, " %s", problem);
    JSValue error = JS_NewError(js);
    int flags = JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE;
    JS_DefinePropertyValueStr(js, error, "name", JS_NewString(js, "CloneError"), flags);
    JS_DefinePropertyValueStr(js, error, "message", JS_NewString(js, buf_text(&message)), flags);
    JS_Throw(js, error);
    return false;
}

/* Appends the value's string form, as a JSON string or bare. */
static bool encode_text(JSContext *js, JSValueConst value, bool quoted, struct buf *out)
{
    struct span text;
    text.data = JS_ToCStringLen(js, &text.size, value);
    if (!text.data)
        return false;
    if (quoted)
        emit_string(out, text);
    else
        buf_append(out, text);
    JS_FreeCString(js, text.data);
    return true;
}

/* Takes the child's value. */
static bool encode_child(JSContext *js, struct step child, struct buf *out)
{
    child.depth = child.parent->depth + 1;
    bool encoded = !JS_IsException(child.value) && encode(js, &child, out);
    JS_FreeValue(js, child.value);
    if (out->failed)
        port_exit_out_of_memory();
    return encoded;
}

static bool encode_array(JSContext *js, const struct step *step, JSValueConst array,
                         struct buf *out)
{
    uint32_t length;
    JSValue length_value = JS_GetProperty(js, array, codec_builtins.length);
    int status = JS_ToUint32(js, &length, length_value);
    JS_FreeValue(js, length_value);
    if (status != 0)
        return false;
    buf_append_char(out, '[');
    for (uint32_t i = 0; i < length; i++) {
        emit_item(out);
        size_t before = out->size;
        struct step item = {step, JS_GetPropertyUint32(js, array, i), .index = i};
        if (!encode_child(js, item, out))
            return false;
        if (out->size == before)
            buf_append(out, SPAN("null"));
    }
    buf_append_char(out, ']');
    return true;
}

static bool encode_member(JSContext *js, const struct step *step, JSValueConst object, JSAtom key,
                          struct buf *out)
{
    size_t before_key = out->size;
    emit_item(out);
    JSValue name = JS_AtomToString(js, key);
    bool encoded = encode_text(js, name, true, out);
    JS_FreeValue(js, name);
    buf_append_char(out, ':');
    size_t before_value = out->size;
    encoded =
        encoded && encode_child(js, (struct step){step, JS_GetProperty(js, object, key), key}, out);
    if (out->size == before_value)
        buf_truncate(out, before_key);
    return encoded;
}

static bool encode_members(JSContext *js, const struct step *step, JSValueConst object,
                           struct buf *out)
{
    JSPropertyEnum *keys;
    uint32_t count;
    if (JS_GetOwnPropertyNames(js, &keys, &count, object, JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY))
        return false;
    bool encoded = true;
    buf_append_char(out, '{');
    for (uint32_t i = 0; encoded && i < count; i++)
        encoded = encode_member(js, step, object, keys[i].atom, out);
    buf_append_char(out, '}');
    JS_FreePropertyEnum(js, keys, count);
    return encoded;
}

/* As Array.isArray. A revoked Proxy throws, as it will again when its keys are read. */
static bool is_array(JSContext *js, JSValueConst object)
{
    while (JS_IsProxy(object)) {
        object = JS_GetProxyTarget(js, object);
        JS_FreeValue(js, object); /* the Proxy holds it */
    }
    return JS_IsArray(object);
}

/* Encodes `value` in place of the step's own value, without looking for a toJSON. */
static bool encode_as(JSContext *js, const struct step *step, JSValueConst value, struct buf *out)
{
    switch (JS_VALUE_GET_NORM_TAG(value)) {
    case JS_TAG_INT:
        emit_integer(out, JS_VALUE_GET_INT(value));
        return true;
    case JS_TAG_FLOAT64:
        if (isfinite(JS_VALUE_GET_FLOAT64(value)))
            return encode_text(js, value, false, out);
        buf_append(out, SPAN("null"));
        return true;
    case JS_TAG_UNDEFINED:
    case JS_TAG_SYMBOL:
        return true;
    case JS_TAG_OBJECT:
        if (JS_IsFunction(js, value))
            return true;
        return is_array(js, value) ? encode_array(js, step, value, out)
                                   : encode_members(js, step, value, out);
    default: /* strings; and null, booleans and BigInts, whose string form is their JSON */
        return encode_text(js, value, JS_IsString(value), out);
    }
}

/* A tag marks the web's classes, such as Headers, whose content is in no property. */
static bool is_ordinary(JSContext *js, JSValueConst object)
{
    JSClassID class = JS_GetClassID(object);
    return (class == codec_builtins.object_class || class == codec_builtins.array_class) &&
           JS_HasProperty(js, object, codec_builtins.to_json) == 0 &&
           JS_HasProperty(js, object, codec_builtins.to_string_tag) == 0;
}

static bool encode(JSContext *js, const struct step *step, struct buf *out)
{
    JSValueConst value = step->value;
    if (!JS_IsObject(value))
        return encode_as(js, step, value, out);
    for (const struct step *above = step->parent; above; above = above->parent)
        if (JS_VALUE_GET_PTR(above->value) == JS_VALUE_GET_PTR(value))
            return throw_clone_error(js, step, "is circular, which JSON cannot hold");
    if (step->depth > MAX_DEPTH)
        return throw_clone_error(js, step, "is nested too deeply");
    if (is_ordinary(js, value))
        return encode_as(js, step, value, out);
    if (JS_IsPromise(value))
        return throw_clone_error(js, step, "is a Promise: await it first");

    JSValue plain = hook_call(js, HOOK_TO_PLAIN, 1, &value);
    bool encoded = !JS_IsException(plain) && encode_as(js, step, plain, out);
    JS_FreeValue(js, plain);
    return encoded;
}

bool codec_encode(JSContext *js, JSValueConst value, struct buf *out)
{
    bool encoded = encode(js, &(struct step){.value = value}, out);
    if (out->failed)
        port_exit_out_of_memory();
    return encoded;
}

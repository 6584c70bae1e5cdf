/* Tells the values that need no structured-clone tags, which most are, from those that do. */
#include <math.h>

#include "worker/codec.h"
#include "worker/port.h"

/* Anything deeper is left to the tagged codec to judge. */
#define MAX_DEPTH 200

/* The objects met so far, in an open-addressed table that is at most half full. */
struct seen {
    void **slots;
    size_t capacity, count;
};

static bool is_plain(JSContext *js, JSValueConst value, struct seen *seen, unsigned depth);

static void **find_slot(const struct seen *seen, const void *object)
{
    size_t index = (size_t)((uintptr_t)object * 0x9E3779B97F4A7C15u >> 32);
    while (seen->slots[index & (seen->capacity - 1)] &&
           seen->slots[index & (seen->capacity - 1)] != object)
        index++;
    return &seen->slots[index & (seen->capacity - 1)];
}

static void grow(struct seen *seen)
{
    struct seen larger = {.capacity = seen->capacity ? seen->capacity * 4 : 16,
                          .count = seen->count};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        port_exit_out_of_memory();
    for (size_t i = 0; i < seen->capacity; i++)
        if (seen->slots[i])
            *find_slot(&larger, seen->slots[i]) = seen->slots[i];
    free(seen->slots);
    *seen = larger;
}

static bool is_first_sight(struct seen *seen, void *object)
{
    if (seen->count >= seen->capacity / 2)
        grow(seen);
    void **slot = find_slot(seen, object);
    if (*slot)
        return false;
    *slot = object;
    seen->count++;
    return true;
}

/* An accessor counts as not plain, so that no guest code runs here. */
static bool is_plain_property(JSContext *js, JSValueConst object, JSAtom key, struct seen *seen,
                              unsigned depth)
{
    JSPropertyDescriptor property;
    if (JS_GetOwnProperty(js, &property, object, key) <= 0)
        return false;
    bool plain = key != codec_builtins.to_json && is_plain(js, property.value, seen, depth + 1);
    JS_FreeValue(js, property.value);
    JS_FreeValue(js, property.getter);
    JS_FreeValue(js, property.setter);
    return plain;
}

/* Indexes come first and in order, so the count and the last key rule out holes and extras. */
static bool is_dense(JSContext *js, JSValueConst array, const JSPropertyEnum *keys, uint32_t count)
{
    uint32_t length;
    if (JS_ToUint32(js, &length, JS_GetProperty(js, array, codec_builtins.length)) ||
        length != count)
        return false;
    if (count == 0)
        return true;
    JSAtom last = JS_NewAtomUInt32(js, count - 1);
    JS_FreeAtom(js, last);
    return keys[count - 1].atom == last;
}

static bool is_plain_object(JSContext *js, JSValueConst object, struct seen *seen, unsigned depth)
{
    bool is_array = JS_GetClassID(object) == codec_builtins.array_class;
    if (!is_array && JS_GetClassID(object) != codec_builtins.object_class)
        return false;
    JSValue prototype = JS_GetPrototype(js, object);
    bool plain = JS_IsStrictEqual(
        js, prototype, is_array ? codec_builtins.array_prototype : codec_builtins.object_prototype);
    JS_FreeValue(js, prototype);

    JSPropertyEnum *keys;
    uint32_t count;
    if (!plain || depth > MAX_DEPTH || !is_first_sight(seen, JS_VALUE_GET_PTR(object)) ||
        JS_GetOwnPropertyNames(js, &keys, &count, object, JS_GPN_STRING_MASK | JS_GPN_ENUM_ONLY))
        return false;
    plain = !is_array || is_dense(js, object, keys, count);
    for (uint32_t i = 0; plain && i < count; i++)
        plain = is_plain_property(js, object, keys[i].atom, seen, depth);
    JS_FreePropertyEnum(js, keys, count);
    return plain;
}

static bool is_plain(JSContext *js, JSValueConst value, struct seen *seen, unsigned depth)
{
    if (JS_IsObject(value))
        return is_plain_object(js, value, seen, depth);
    if (JS_VALUE_GET_NORM_TAG(value) == JS_TAG_FLOAT64) {
        /* The digits of a larger number would be read back as a BigInt. */
        double number = JS_VALUE_GET_FLOAT64(value);
        return fabs(number) < 0x1p53 && !(number == 0 && signbit(number));
    }
    return JS_IsNumber(value) || JS_IsString(value) || JS_IsBool(value) || JS_IsNull(value);
}

bool codec_is_plain(JSContext *js, JSValueConst value)
{
    struct seen seen = {0};
    bool plain = is_plain(js, value, &seen, 0);
    free(seen.slots);
    return plain;
}

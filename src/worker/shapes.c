#include "worker/shapes.h"

/* The holders cost the square of the keys, which a few rows would not pay back. */
#define SIGHTINGS_TO_HOLD 32
#define MAX_HELD_KEYS 48

/* An object with the first key, one with the first two, and so on. */
static JSValue make_holders(JSContext *js, JSValueConst object)
{
    JSPropertyEnum *keys;
    uint32_t count;
    if (JS_GetOwnPropertyNames(js, &keys, &count, object, JS_GPN_STRING_MASK))
        return JS_UNDEFINED;
    JSValue holders = JS_NewArray(js);
    for (uint32_t size = 1; size < count && size <= MAX_HELD_KEYS; size++) {
        JSValue holder = JS_NewObject(js);
        for (uint32_t i = 0; i < size; i++)
            JS_DefinePropertyValue(js, holder, keys[i].atom, JS_NULL, JS_PROP_C_W_E);
        JS_DefinePropertyValueUint32(js, holders, size - 1, holder, JS_PROP_C_W_E);
    }
    JS_FreePropertyEnum(js, keys, count);
    return holders;
}

void shapes_note(struct shapes *shapes, JSContext *js, JSValueConst object, uint32_t hash)
{
    struct shape_slot *slot = &shapes->slots[(hash >> 16) % SHAPE_SLOTS];
    if (slot->sightings == SIGHTINGS_TO_HOLD)
        return;
    if (slot->hash != hash)
        *slot = (struct shape_slot){.hash = hash};
    if (++slot->sightings == SIGHTINGS_TO_HOLD)
        slot->holders = make_holders(js, object);
}

void shapes_free(struct shapes *shapes, JSContext *js)
{
    for (size_t i = 0; i < SHAPE_SLOTS; i++)
        if (shapes->slots[i].sightings == SIGHTINGS_TO_HOLD)
            JS_FreeValue(js, shapes->slots[i].holders);
}

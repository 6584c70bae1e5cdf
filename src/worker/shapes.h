/*
 * Makes rows of JSON cheaper to build. The engine shares a "shape" between objects that have the
 * same keys, but keeps none that no object has. So it would build and drop the shapes that each row
 * passes through on the way to its last key. This keeps an object of each alive.
 */
#pragma once

#include <quickjs.h>

#define SHAPE_SLOTS 32

/* `{0}` has seen nothing. */
struct shapes {
    struct shape_slot {
        uint32_t hash, sightings;
        JSValue holders; /* an array, from the sighting that made them on */
    } slots[SHAPE_SLOTS];
};

/* Folds one more key into the hash of an object's keys, which starts at 0. */
static inline uint32_t shapes_hash(uint32_t hash, JSAtom key)
{
    return (hash + key) * 0x9E3779B1u;
}

/* Notes a finished object. Nothing but speed depends on it, so it cannot fail. */
void shapes_note(struct shapes *shapes, JSContext *js, JSValueConst object, uint32_t hash);
void shapes_free(struct shapes *shapes, JSContext *js);

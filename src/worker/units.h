/* The guest runtime's code: bytecode from our own build, linked in and loaded unit by unit. */
#pragma once

#include <quickjs.h>

struct unit {
    const char *name;
    const uint8_t *start, *end;
};

/* Made by guest/build/compile.c. Ends with a NULL name. */
extern const struct unit unit_table[];

/* The exports of a unit, which is evaluated the first time. */
JSValue units_load(JSContext *js, const char *name);

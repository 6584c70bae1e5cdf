/*
 * C functions for the guest runtime, in groups. A group costs nothing until a unit asks for it with
 * `loadNatives(name)`. Guest code never holds one of them directly.
 */
#pragma once

#include <quickjs.h>

#include "base/attributes.h"
#include "base/span.h"

/* What follows the context in a native's parameters. `argv` has at least the declared length. */
#define NATIVE_ARGUMENTS                                                         \
    __attribute__((unused)) JSValueConst self, __attribute__((unused)) int argc, \
        __attribute__((unused)) JSValueConst *argv

struct native_group {
    const char *name;
    const JSCFunctionListEntry *functions;
    size_t count;
};

extern const struct native_group natives_brands, natives_bytecode, natives_bytes,
    natives_converters;
extern const struct native_group natives_hashes, natives_url, natives_zlib;
extern const struct native_group natives_host;
extern const struct native_group natives_intl_date, natives_intl_locale, natives_intl_number,
    natives_intl_text;
extern const struct native_group natives_language;

JSValue natives_load(JSContext *js, NATIVE_ARGUMENTS);

/* JS_Eval, with strings for the source and its file's name. */
JSValue natives_evaluate(JSContext *js, JSValueConst source, JSValueConst name, int flags);

/* The bytes of an ArrayBuffer or typed array, valid until guest code runs. False if it threw. */
MUST_USE bool natives_get_bytes(JSContext *js, JSValueConst value, struct span *bytes);

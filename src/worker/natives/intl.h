/*
 * What the intl_* groups share. They are thin wrappers of ICU's C API; the rules of ECMA-402 are
 * in guest/intl/. Each intl_new_* function throws instead if `status` is a failure.
 */
#pragma once

#include <unicode/uenum.h>
#include <unicode/uformattedvalue.h>
#include <unicode/uloc.h>

#include "worker/natives/handle.h"

/* Room for any name, pattern or formatted date. */
#define INTL_TEXT_SIZE 512
#define INTL_NAME_SIZE ULOC_FULLNAME_CAPACITY

/* A string of the engine's, as ICU takes it. It need not end in NUL. */
struct units {
    JSContext *js;
    const UChar *data;
    int32_t size;
};

#define AUTO_UNITS __attribute__((cleanup(intl_free_units)))

void intl_free_units(struct units *units);

/* These return false if they threw. */
MUST_USE bool intl_read_units(JSContext *js, JSValueConst value, struct units *units);
MUST_USE bool intl_read_name(JSContext *js, JSValueConst value, char name[static INTL_NAME_SIZE]);
/* Turns a language tag into ICU's own form. */
MUST_USE bool intl_read_locale(JSContext *js, JSValueConst tag, char id[static INTL_NAME_SIZE]);
/* The place of a string among `choices`, which ends with NULL. -1 if it threw. */
int intl_read_choice(JSContext *js, JSValueConst value, const char *const *choices);

JSValue intl_throw(JSContext *js, UErrorCode status);
JSValue intl_new_string(JSContext *js, const UChar *text, int32_t size, UErrorCode status);
/* An array of the strings. Closes `names`. */
JSValue intl_new_names(JSContext *js, UEnumeration *names, UErrorCode status);

/* The text; with `fields`, an array of it and then each field's category, id, start and end. */
JSValue intl_new_formatted(JSContext *js, const UFormattedValue *formatted, bool fields,
                           UErrorCode status);
void intl_push_integers(JSContext *js, JSValueConst array, uint32_t *length,
                        const int32_t *integers, size_t count);

/* Takes `object`, even on failure. */
JSValue intl_new_handle(JSContext *js, const struct handle_kind *kind, void *object,
                        UErrorCode status);

/* Must come before any other use of ICU. */
JSValue intl_start(JSContext *js, NATIVE_ARGUMENTS);

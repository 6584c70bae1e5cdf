#include "worker/natives/intl.h"

#include <unicode/putil.h>
#include <unicode/ucal.h>
#include <unicode/uclean.h>
#include <unicode/udata.h>

#include "worker/arena.h"

/* ICU draws on the engine's arena, so that the run's memory cap covers it. */
static void *allocate(__attribute__((unused)) const void *context, size_t size)
{
    return arena_allocate(size);
}

static void *resize(__attribute__((unused)) const void *context, void *block, size_t size)
{
    return arena_resize(block, size);
}

static void release(__attribute__((unused)) const void *context, void *block)
{
    arena_free(block);
}

/* ICU can load plug-ins, which would bring the dynamic loader into a static program. */
void *__wrap_dlopen(const char *path, int flags);

void *__wrap_dlopen(__attribute__((unused)) const char *path, __attribute__((unused)) int flags)
{
    return NULL;
}

JSValue intl_start(JSContext *js, NATIVE_ARGUMENTS)
{
    static bool has_started;
    if (has_started)
        return JS_UNDEFINED;
    has_started = true;

    /* Left to itself, ICU would look for files: its data, newer zones, and the machine's zone. */
    UErrorCode status = U_ZERO_ERROR;
    u_setMemoryFunctions(NULL, allocate, resize, release, &status);
    udata_setFileAccess(UDATA_NO_FILES, &status);
    u_setTimeZoneFilesDirectory("", &status);
    uloc_setDefault("en_US", &status);
    ucal_setDefaultTimeZone(u"UTC", &status);
    return U_FAILURE(status) ? intl_throw(js, status) : JS_UNDEFINED;
}

JSValue intl_throw(JSContext *js, UErrorCode status)
{
    return JS_ThrowRangeError(js, "Intl does not support this locale, option or value (%s)",
                              u_errorName(status));
}

void intl_free_units(struct units *units)
{
    if (units->data)
        JS_FreeCStringUTF16(units->js, units->data);
}

/* The engine's strings have fewer than 2^30 units, so their sizes fit ICU's. */
bool intl_read_units(JSContext *js, JSValueConst value, struct units *units)
{
    size_t size;
    const UChar *data = JS_ToCStringLenUTF16(js, &size, value);
    *units = (struct units){js, data, (int32_t)size};
    return data != NULL;
}

bool intl_read_name(JSContext *js, JSValueConst value, char name[static INTL_NAME_SIZE])
{
    size_t size;
    const char *text = JS_ToCStringLen(js, &size, value);
    if (!text)
        return false;
    if (size < INTL_NAME_SIZE)
        memcpy(name, text, size + 1);
    else
        JS_ThrowRangeError(js, "the name or locale is too long for Intl");
    JS_FreeCString(js, text);
    return size < INTL_NAME_SIZE;
}

bool intl_read_locale(JSContext *js, JSValueConst tag, char id[static INTL_NAME_SIZE])
{
    char text[INTL_NAME_SIZE];
    if (!intl_read_name(js, tag, text))
        return false;
    UErrorCode status = U_ZERO_ERROR;
    if (uloc_forLanguageTag(text, id, INTL_NAME_SIZE, NULL, &status) < INTL_NAME_SIZE &&
        U_SUCCESS(status))
        return true;
    intl_throw(js, status);
    return false;
}

int intl_read_choice(JSContext *js, JSValueConst value, const char *const *choices)
{
    char name[INTL_NAME_SIZE];
    if (!intl_read_name(js, value, name))
        return -1;
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], name) == 0)
            return i;
    intl_throw(js, U_ILLEGAL_ARGUMENT_ERROR);
    return -1;
}

JSValue intl_new_string(JSContext *js, const UChar *text, int32_t size, UErrorCode status)
{
    return U_FAILURE(status) ? intl_throw(js, status) : JS_NewStringUTF16(js, text, (size_t)size);
}

JSValue intl_new_names(JSContext *js, UEnumeration *names, UErrorCode status)
{
    JSValue array = JS_NewArray(js);
    uint32_t length = 0;
    for (const char *name; (name = uenum_next(names, NULL, &status));)
        JS_DefinePropertyValueUint32(js, array, length++, JS_NewString(js, name), JS_PROP_C_W_E);
    uenum_close(names);
    if (U_SUCCESS(status))
        return array;
    JS_FreeValue(js, array);
    return intl_throw(js, status);
}

void intl_push_integers(JSContext *js, JSValueConst array, uint32_t *length,
                        const int32_t *integers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        JS_DefinePropertyValueUint32(js, array, (*length)++, JS_NewInt32(js, integers[i]),
                                     JS_PROP_C_W_E);
}

JSValue intl_new_formatted(JSContext *js, const UFormattedValue *formatted, bool fields,
                           UErrorCode status)
{
    if (U_FAILURE(status))
        return intl_throw(js, status);
    int32_t size = 0;
    const UChar *units = ufmtval_getString(formatted, &size, &status);
    JSValue text = intl_new_string(js, units, size, status);
    if (!fields || JS_IsException(text))
        return text;

    JSValue array = JS_NewArray(js);
    uint32_t length = 0;
    JS_DefinePropertyValueUint32(js, array, length++, text, JS_PROP_C_W_E);
    UConstrainedFieldPosition *position = ucfpos_open(&status);
    while (ufmtval_nextPosition(formatted, position, &status)) {
        int32_t field[4] = {ucfpos_getCategory(position, &status),
                            ucfpos_getField(position, &status)};
        ucfpos_getIndexes(position, &field[2], &field[3], &status);
        intl_push_integers(js, array, &length, field, COUNT_OF(field));
    }
    ucfpos_close(position);
    return array;
}

JSValue intl_new_handle(JSContext *js, const struct handle_kind *kind, void *object,
                        UErrorCode status)
{
    if (U_SUCCESS(status))
        return handle_new(js, kind, object);
    if (object)
        kind->close(object);
    return intl_throw(js, status);
}

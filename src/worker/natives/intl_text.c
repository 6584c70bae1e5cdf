/* Text: collation, letter case, lists and segments. */
#include <unicode/ubrk.h>
#include <unicode/ucol.h>
#include <unicode/ulistformatter.h>
#include <unicode/ustring.h>

#include "worker/arena.h"
#include "worker/natives/intl.h"

/* No letter becomes more than this many when its case changes. */
#define CASE_GROWTH 3

HANDLE_KIND(collator, ucol_close);
HANDLE_KIND(list_format, ulistfmt_close);
HANDLE_KIND(break_iterator, ubrk_close);

/* The options are keywords of the locale. */
static JSValue open_collator(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    if (!intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UCollator *opened = ucol_open(id, &status);
    ucol_setAttribute(opened, UCOL_NORMALIZATION_MODE, UCOL_ON, &status);
    return intl_new_handle(js, &collator, opened, status);
}

/* The two options whose defaults differ between locales. */
static JSValue collator_traits(JSContext *js, NATIVE_ARGUMENTS)
{
    const UCollator *opened = handle_get(js, argv[0], &collator);
    if (!opened)
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UColAttributeValue first = ucol_getAttribute(opened, UCOL_CASE_FIRST, &status);
    const char *name = first == UCOL_UPPER_FIRST ? "upper" : "lower";
    bool shifted = ucol_getAttribute(opened, UCOL_ALTERNATE_HANDLING, &status) == UCOL_SHIFTED;
    JSValue traits = JS_NewObjectProto(js, JS_NULL);
    JS_SetPropertyStr(js, traits, "caseFirst",
                      JS_NewString(js, first == UCOL_OFF ? "false" : name));
    JS_SetPropertyStr(js, traits, "ignorePunctuation", JS_NewBool(js, shifted));
    return traits;
}

/* In UTF-8, since the engine lends its ASCII strings as that without a copy. */
static JSValue collate(JSContext *js, const UCollator *opened, JSValueConst a, JSValueConst b)
{
    size_t left_size, right_size;
    const char *left = JS_ToCStringLen(js, &left_size, a);
    const char *right = left ? JS_ToCStringLen(js, &right_size, b) : NULL;
    JSValue order = JS_EXCEPTION;
    if (right) {
        UErrorCode status = (left_size | right_size) > INT32_MAX ? U_INPUT_TOO_LONG_ERROR : 0;
        UCollationResult result =
            ucol_strcollUTF8(opened, left, (int32_t)left_size, right, (int32_t)right_size, &status);
        order = U_SUCCESS(status) ? JS_NewInt32(js, result) : intl_throw(js, status);
    }
    JS_FreeCString(js, left);
    JS_FreeCString(js, right);
    return order;
}

static JSValue compare(JSContext *js, NATIVE_ARGUMENTS)
{
    const UCollator *opened = handle_get(js, argv[0], &collator);
    return opened ? collate(js, opened, argv[1], argv[2]) : JS_EXCEPTION;
}

/* Sorts call localeCompare very often, so the usual call runs no JavaScript. */
static JSValue general_locale_compare;
static const UCollator *default_collator;

static JSValue locale_compare(JSContext *js, NATIVE_ARGUMENTS)
{
    if (default_collator && argc == 1 && JS_IsString(self))
        return collate(js, default_collator, self, argv[0]);
    return JS_Call(js, general_locale_compare, self, argc, argv);
}

static JSValue wrap_locale_compare(JSContext *js, NATIVE_ARGUMENTS)
{
    general_locale_compare = JS_DupValue(js, argv[0]);
    return JS_NewCFunction(js, locale_compare, "localeCompare", 1);
}

static JSValue set_default_collator(JSContext *js, NATIVE_ARGUMENTS)
{
    default_collator = handle_get(js, argv[0], &collator);
    if (!default_collator)
        return JS_EXCEPTION;
    JS_DupValue(js, argv[0]); /* so that it stays open */
    return JS_UNDEFINED;
}

static JSValue change_case(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    AUTO_UNITS struct units text = {0};
    if (!intl_read_locale(js, argv[0], id) || !intl_read_units(js, argv[1], &text))
        return JS_EXCEPTION;
    int32_t room = text.size < INT32_MAX / CASE_GROWTH ? text.size * CASE_GROWTH + 1 : INT32_MAX;
    UChar *units = arena_allocate((size_t)room * sizeof *units);
    UErrorCode status = U_ZERO_ERROR;
    int32_t size = (JS_ToBool(js, argv[2]) ? u_strToUpper : u_strToLower)(units, room, text.data,
                                                                          text.size, id, &status);
    JSValue changed = intl_new_string(js, units, size, status);
    arena_free(units);
    return changed;
}

static JSValue open_list(JSContext *js, NATIVE_ARGUMENTS)
{
    /* In the order of UListFormatterType, and of UListFormatterWidth. */
    static const char *const types[] = {"conjunction", "disjunction", "unit", NULL};
    static const char *const widths[] = {"long", "short", "narrow", NULL};
    char id[INTL_NAME_SIZE];
    int type = intl_read_choice(js, argv[1], types);
    int width = type >= 0 ? intl_read_choice(js, argv[2], widths) : -1;
    if (width < 0 || !intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UListFormatter *format =
        ulistfmt_openForType(id, (UListFormatterType)type, (UListFormatterWidth)width, &status);
    return intl_new_handle(js, &list_format, format, status);
}

static JSValue format_items(JSContext *js, const UListFormatter *format, const UChar **items,
                            const int32_t *sizes, size_t count)
{
    UErrorCode status = U_ZERO_ERROR;
    UFormattedList *result = ulistfmt_openResult(&status);
    ulistfmt_formatStringsToResult(format, items, sizes, (int32_t)count, result, &status);
    const UFormattedValue *value = ulistfmt_resultAsValue(result, &status);
    JSValue formatted = intl_new_formatted(js, value, true, status);
    ulistfmt_closeResult(result);
    return formatted;
}

/* The items come joined into one string, with an Int32Array of their lengths. */
static JSValue format_list(JSContext *js, NATIVE_ARGUMENTS)
{
    const UListFormatter *format = handle_get(js, argv[0], &list_format);
    AUTO_UNITS struct units joined = {0};
    struct span bytes;
    if (!format || !intl_read_units(js, argv[1], &joined) ||
        !natives_get_bytes(js, argv[2], &bytes))
        return JS_EXCEPTION;
    const int32_t *sizes = (const void *)bytes.data;
    size_t count = bytes.size / sizeof *sizes;
    AUTO_FREE const UChar **items = calloc(count + 1, sizeof *items);
    if (!items)
        return JS_ThrowOutOfMemory(js);
    int32_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        if (sizes[i] < 0 || sizes[i] > joined.size - offset)
            return intl_throw(js, U_INDEX_OUTOFBOUNDS_ERROR);
        items[i] = joined.data + offset;
        offset += sizes[i];
    }
    return format_items(js, format, items, sizes, count);
}

static JSValue open_segmenter(JSContext *js, NATIVE_ARGUMENTS)
{
    static const char *const names[] = {"grapheme", "word", "sentence", NULL};
    static const UBreakIteratorType types[] = {UBRK_CHARACTER, UBRK_WORD, UBRK_SENTENCE};
    char id[INTL_NAME_SIZE];
    int type = intl_read_choice(js, argv[1], names);
    if (type < 0 || !intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UBreakIterator *iterator = ubrk_open(types[type], id, NULL, 0, &status);
    return intl_new_handle(js, &break_iterator, iterator, status);
}

/* Where each segment ends: negated, if it is a word. */
static JSValue segment(JSContext *js, NATIVE_ARGUMENTS)
{
    UBreakIterator *iterator = handle_get(js, argv[0], &break_iterator);
    AUTO_UNITS struct units text = {0};
    if (!iterator || !intl_read_units(js, argv[1], &text))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    ubrk_setText(iterator, text.data, text.size, &status);
    if (U_FAILURE(status))
        return intl_throw(js, status);
    JSValue ends = JS_NewArray(js);
    uint32_t length = 0;
    for (int32_t end; (end = ubrk_next(iterator)) != UBRK_DONE;) {
        bool is_word = ubrk_getRuleStatus(iterator) >= UBRK_WORD_NONE_LIMIT;
        intl_push_integers(js, ends, &length, &(int32_t){is_word ? -end : end}, 1);
    }
    ubrk_setText(iterator, u"", 0, &status);
    return ends;
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("openCollator", 1, open_collator),
    JS_CFUNC_DEF("collatorTraits", 1, collator_traits),
    JS_CFUNC_DEF("compare", 3, compare),
    JS_CFUNC_DEF("wrapLocaleCompare", 1, wrap_locale_compare),
    JS_CFUNC_DEF("setDefaultCollator", 1, set_default_collator),
    JS_CFUNC_DEF("changeCase", 3, change_case),
    JS_CFUNC_DEF("openList", 3, open_list),
    JS_CFUNC_DEF("formatList", 3, format_list),
    JS_CFUNC_DEF("openSegmenter", 2, open_segmenter),
    JS_CFUNC_DEF("segment", 2, segment),
};

const struct native_group natives_intl_text = {"intl-text", functions, COUNT_OF(functions)};

/* Numbers, their plural forms, and relative times. A format is given as an ICU number skeleton. */
#include <unicode/ucurr.h>
#include <unicode/unum.h>
#include <unicode/unumberformatter.h>
#include <unicode/unumberrangeformatter.h>
#include <unicode/upluralrules.h>
#include <unicode/ureldatefmt.h>

#include "worker/natives/intl.h"

HANDLE_KIND(number_format, unumf_close);
HANDLE_KIND(range_format, unumrf_close);
HANDLE_KIND(plural_rules, uplrules_close);
HANDLE_KIND(relative_format, ureldatefmt_close);

static JSValue open_number(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    AUTO_UNITS struct units skeleton = {0};
    if (!intl_read_locale(js, argv[0], id) || !intl_read_units(js, argv[1], &skeleton))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    if (JS_ToBool(js, argv[2])) {
        UNumberRangeFormatter *range = unumrf_openForSkeletonWithCollapseAndIdentityFallback(
            skeleton.data, skeleton.size, UNUM_RANGE_COLLAPSE_AUTO,
            UNUM_IDENTITY_FALLBACK_APPROXIMATELY, id, NULL, &status);
        return intl_new_handle(js, &range_format, range, status);
    }
    UNumberFormatter *single =
        unumf_openForSkeletonAndLocale(skeleton.data, skeleton.size, id, &status);
    return intl_new_handle(js, &number_format, single, status);
}

/* ICU sizes its storage by this length. Told -1, it has room for only 34 digits. */
static int32_t digit_count(const char *digits)
{
    return (int32_t)strlen(digits);
}

/* A number, or a string of exact digits. NULL if it threw. */
static UFormattedNumber *format_one(JSContext *js, JSValueConst handle, JSValueConst value,
                                    UErrorCode *status)
{
    const UNumberFormatter *format = handle_get(js, handle, &number_format);
    double number = 0;
    const char *digits = NULL;
    if (!format || (JS_IsNumber(value) ? JS_ToFloat64(js, &number, value) != 0
                                       : !(digits = JS_ToCString(js, value))))
        return NULL;
    UFormattedNumber *result = unumf_openResult(status);
    if (digits)
        unumf_formatDecimal(format, digits, digit_count(digits), result, status);
    else
        unumf_formatDouble(format, number, result, status);
    JS_FreeCString(js, digits);
    return result;
}

/* The ends are strings of digits. NULL if it threw. */
static UFormattedNumberRange *format_two(JSContext *js, const JSValueConst *handle_and_ends,
                                         UErrorCode *status)
{
    const UNumberRangeFormatter *format = handle_get(js, handle_and_ends[0], &range_format);
    const char *start = format ? JS_ToCString(js, handle_and_ends[1]) : NULL;
    const char *end = start ? JS_ToCString(js, handle_and_ends[2]) : NULL;
    UFormattedNumberRange *result = end ? unumrf_openResult(status) : NULL;
    if (result)
        unumrf_formatDecimalRange(format, start, digit_count(start), end, digit_count(end), result,
                                  status);
    JS_FreeCString(js, start);
    JS_FreeCString(js, end);
    return result;
}

static JSValue format_number(JSContext *js, NATIVE_ARGUMENTS)
{
    UErrorCode status = U_ZERO_ERROR;
    UFormattedNumber *result = format_one(js, argv[0], argv[1], &status);
    if (!result)
        return JS_EXCEPTION;
    const UFormattedValue *value = unumf_resultAsValue(result, &status);
    JSValue formatted = intl_new_formatted(js, value, JS_ToBool(js, argv[2]), status);
    unumf_closeResult(result);
    return formatted;
}

static JSValue format_range(JSContext *js, NATIVE_ARGUMENTS)
{
    UErrorCode status = U_ZERO_ERROR;
    UFormattedNumberRange *result = format_two(js, argv, &status);
    if (!result)
        return JS_EXCEPTION;
    const UFormattedValue *value = unumrf_resultAsValue(result, &status);
    JSValue formatted = intl_new_formatted(js, value, true, status);
    unumrf_closeResult(result);
    return formatted;
}

static JSValue currency_digits(JSContext *js, NATIVE_ARGUMENTS)
{
    AUTO_UNITS struct units code = {0};
    if (!intl_read_units(js, argv[0], &code))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    int32_t digits = code.size == 3 ? ucurr_getDefaultFractionDigits(code.data, &status) : 2;
    return JS_NewInt32(js, U_SUCCESS(status) ? digits : 2);
}

static JSValue open_plurals(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    if (!intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UPluralType type = JS_ToBool(js, argv[1]) ? UPLURAL_TYPE_ORDINAL : UPLURAL_TYPE_CARDINAL;
    UPluralRules *rules = uplrules_openForType(id, type, &status);
    return intl_new_handle(js, &plural_rules, rules, status);
}

static JSValue plural_categories(JSContext *js, NATIVE_ARGUMENTS)
{
    const UPluralRules *rules = handle_get(js, argv[0], &plural_rules);
    if (!rules)
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UEnumeration *names = uplrules_getKeywords(rules, &status);
    return intl_new_names(js, names, status);
}

static JSValue select_plural(JSContext *js, NATIVE_ARGUMENTS)
{
    UErrorCode status = U_ZERO_ERROR;
    const UPluralRules *rules = handle_get(js, argv[0], &plural_rules);
    UFormattedNumber *number = rules ? format_one(js, argv[1], argv[2], &status) : NULL;
    if (!number)
        return JS_EXCEPTION;
    UChar name[INTL_NAME_SIZE];
    int32_t size = uplrules_selectFormatted(rules, number, name, INTL_NAME_SIZE, &status);
    unumf_closeResult(number);
    return intl_new_string(js, name, size, status);
}

static JSValue select_plural_range(JSContext *js, NATIVE_ARGUMENTS)
{
    UErrorCode status = U_ZERO_ERROR;
    const UPluralRules *rules = handle_get(js, argv[0], &plural_rules);
    UFormattedNumberRange *range = rules ? format_two(js, argv + 1, &status) : NULL;
    if (!range)
        return JS_EXCEPTION;
    UChar name[INTL_NAME_SIZE];
    int32_t size = uplrules_selectForRange(rules, range, name, INTL_NAME_SIZE, &status);
    unumrf_closeResult(range);
    return intl_new_string(js, name, size, status);
}

static JSValue open_relative(JSContext *js, NATIVE_ARGUMENTS)
{
    /* In the order of UDateRelativeDateTimeFormatterStyle. */
    static const char *const styles[] = {"long", "short", "narrow", NULL};
    char id[INTL_NAME_SIZE];
    int style = intl_read_choice(js, argv[1], styles);
    if (style < 0 || !intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UNumberFormat *digits = unum_open(UNUM_DECIMAL, NULL, 0, id, NULL, &status);
    if (U_FAILURE(status))
        return intl_throw(js, status);
    unum_setAttribute(digits, UNUM_MINIMUM_GROUPING_DIGITS, UNUM_MINIMUM_GROUPING_DIGITS_AUTO);
    URelativeDateTimeFormatter *format =
        ureldatefmt_open(id, digits, (UDateRelativeDateTimeFormatterStyle)style,
                         UDISPCTX_CAPITALIZATION_NONE, &status);
    return intl_new_handle(js, &relative_format, format, status);
}

static JSValue format_relative(JSContext *js, NATIVE_ARGUMENTS)
{
    /* In the order of URelativeDateTimeUnit. */
    static const char *const units[] = {"year", "quarter", "month",  "week", "day",
                                        "hour", "minute",  "second", NULL};
    const URelativeDateTimeFormatter *format = handle_get(js, argv[0], &relative_format);
    int unit = format ? intl_read_choice(js, argv[2], units) : -1;
    double amount;
    if (unit < 0 || JS_ToFloat64(js, &amount, argv[1]) != 0)
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UFormattedRelativeDateTime *result = ureldatefmt_openResult(&status);
    (JS_ToBool(js, argv[3]) ? ureldatefmt_formatNumericToResult : ureldatefmt_formatToResult)(
        format, amount, (URelativeDateTimeUnit)unit, result, &status);
    const UFormattedValue *value = ureldatefmt_resultAsValue(result, &status);
    JSValue formatted = intl_new_formatted(js, value, true, status);
    ureldatefmt_closeResult(result);
    return formatted;
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("openNumber", 3, open_number),
    JS_CFUNC_DEF("formatNumber", 3, format_number),
    JS_CFUNC_DEF("formatRange", 3, format_range),
    JS_CFUNC_DEF("currencyDigits", 1, currency_digits),
    JS_CFUNC_DEF("openPlurals", 2, open_plurals),
    JS_CFUNC_DEF("pluralCategories", 1, plural_categories),
    JS_CFUNC_DEF("selectPlural", 3, select_plural),
    JS_CFUNC_DEF("selectPluralRange", 4, select_plural_range),
    JS_CFUNC_DEF("openRelative", 2, open_relative),
    JS_CFUNC_DEF("formatRelative", 4, format_relative),
};

const struct native_group natives_intl_number = {"intl-number", functions, COUNT_OF(functions)};

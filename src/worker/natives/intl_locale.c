/* Language tags, and the lists of what the data has. */
#include <unicode/ucal.h>
#include <unicode/ucol.h>
#include <unicode/ucurr.h>
#include <unicode/uldnames.h>
#include <unicode/unumsys.h>
#include <unicode/ures.h>

#include "worker/natives/intl.h"

static JSValue new_tag(JSContext *js, const char *id, UErrorCode status)
{
    char tag[INTL_NAME_SIZE];
    if (status == U_STRING_NOT_TERMINATED_WARNING)
        status = U_BUFFER_OVERFLOW_ERROR;
    int32_t size = uloc_toLanguageTag(id, tag, sizeof tag, false, &status);
    return U_FAILURE(status) ? intl_throw(js, status) : JS_NewStringLen(js, tag, (size_t)size);
}

static JSValue rewrite_tag(JSContext *js, NATIVE_ARGUMENTS)
{
    static const char *const ways[] = {"normalize", "maximize", "minimize", NULL};
    static int32_t (*const rewrite[])(const char *, char *, int32_t, UErrorCode *) = {
        uloc_getName, uloc_addLikelySubtags, uloc_minimizeSubtags};
    char id[INTL_NAME_SIZE], rewritten[INTL_NAME_SIZE];
    int way = intl_read_choice(js, argv[1], ways);
    if (way < 0 || !intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    rewrite[way](id, rewritten, sizeof rewritten, &status);
    return new_tag(js, rewritten, status);
}

/* The code that replaces a withdrawn language or territory code. */
static JSValue replacement(JSContext *js, NATIVE_ARGUMENTS)
{
    char kind[INTL_NAME_SIZE], code[INTL_NAME_SIZE];
    if (!intl_read_name(js, argv[0], kind) || !intl_read_name(js, argv[1], code))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UResourceBundle *bundle = ures_openDirect(NULL, "metadata", &status);
    const char *path[] = {"alias", kind, code};
    for (size_t i = 0; i < COUNT_OF(path); i++)
        ures_getByKey(bundle, path[i], bundle, &status);
    int32_t size = 0;
    const UChar *text = ures_getStringByKey(bundle, "replacement", &size, &status);
    JSValue found = U_SUCCESS(status) ? intl_new_string(js, text, size, status) : JS_UNDEFINED;
    ures_close(bundle);
    return found;
}

static JSValue has_locale(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    if (!intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UEnumeration *all = JS_ToBool(js, argv[1])
                            ? ucol_openAvailableLocales(&status)
                            : uloc_openAvailableByType(ULOC_AVAILABLE_WITH_LEGACY_ALIASES, &status);
    const char *name;
    while ((name = uenum_next(all, NULL, &status)) && strcmp(name, id) != 0)
        continue;
    uenum_close(all);
    return JS_NewBool(js, name != NULL);
}

/*
 * In ICU's own spelling. With a locale, the calendars and collations are those in use there, the
 * most usual first. For time zones the locale is a bare region, whose id reads "_US".
 */
static JSValue list_values(JSContext *js, NATIVE_ARGUMENTS)
{
    enum {
        CALENDAR,
        COLLATION,
        CURRENCY,
        NUMBERING,
        ZONE,
        ANY_ZONE
    };
    static const char *const kinds[] = {"calendar", "collation",   "currency", "numberingSystem",
                                        "timeZone", "anyTimeZone", NULL};
    char id[INTL_NAME_SIZE];
    int kind = intl_read_choice(js, argv[0], kinds);
    if (kind < 0 || !intl_read_locale(js, argv[1], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UEnumeration *names;
    if (kind == CALENDAR)
        names = ucal_getKeywordValuesForLocale("calendar", id, (UBool)(id[0] != 0), &status);
    else if (kind == COLLATION && id[0])
        names = ucol_getKeywordValuesForLocale("collation", id, false, &status);
    else if (kind == COLLATION)
        names = ucol_getKeywordValues("collation", &status);
    else if (kind == CURRENCY)
        names = ucurr_openISOCurrencies(UCURR_COMMON | UCURR_NON_DEPRECATED, &status);
    else if (kind == NUMBERING)
        names = unumsys_openAvailableNames(&status);
    else
        names = ucal_openTimeZoneIDEnumeration(kind == ZONE ? UCAL_ZONE_TYPE_CANONICAL_LOCATION
                                                            : UCAL_ZONE_TYPE_ANY,
                                               id[0] ? id + 1 : NULL, NULL, &status);
    return intl_new_names(js, names, status);
}

static JSValue week_days(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    if (!intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UCalendar *calendar = ucal_open(u"UTC", -1, id, UCAL_GREGORIAN, &status);
    if (U_FAILURE(status))
        return intl_throw(js, status);
    /* ICU counts from 1 for Sunday, and ECMA-402 from 1 for Monday. */
    JSValue days[8] = {
        JS_NewInt32(js, (ucal_getAttribute(calendar, UCAL_FIRST_DAY_OF_WEEK) + 5) % 7 + 1)};
    int count = 1;
    for (int day = 1; day <= 7; day++)
        if (ucal_getDayOfWeekType(calendar, (UCalendarDaysOfWeek)(day % 7 + 1), &status) !=
            UCAL_WEEKDAY)
            days[count++] = JS_NewInt32(js, day);
    ucal_close(calendar);
    return JS_NewArrayFrom(js, count, days);
}

static JSValue is_right_to_left(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    return intl_read_locale(js, argv[0], id) ? JS_NewBool(js, uloc_isRightToLeft(id))
                                             : JS_EXCEPTION;
}

/* The locale's numbering system, unless that is unknown or is more than a set of ten digits. */
static JSValue numbering_system(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    if (!intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UNumberingSystem *system = unumsys_open(id, &status);
    bool usable = U_SUCCESS(status) && !unumsys_isAlgorithmic(system);
    JSValue name = usable ? JS_NewString(js, unumsys_getName(system)) : JS_UNDEFINED;
    unumsys_close(system);
    return name;
}

HANDLE_KIND(display_names, uldn_close);

static JSValue open_display_names(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    if (!intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UDisplayContext contexts[] = {
        JS_ToBool(js, argv[1]) ? UDISPCTX_LENGTH_FULL : UDISPCTX_LENGTH_SHORT,
        JS_ToBool(js, argv[2]) ? UDISPCTX_DIALECT_NAMES : UDISPCTX_STANDARD_NAMES,
        UDISPCTX_CAPITALIZATION_FOR_STANDALONE,
        UDISPCTX_NO_SUBSTITUTE,
    };
    UErrorCode status = U_ZERO_ERROR;
    ULocaleDisplayNames *names = uldn_openForContext(id, contexts, COUNT_OF(contexts), &status);
    return intl_new_handle(js, &display_names, names, status);
}

/* Empty if the data has no name for it. */
static JSValue display_name(JSContext *js, NATIVE_ARGUMENTS)
{
    enum {
        LANGUAGE,
        REGION,
        SCRIPT,
        CALENDAR
    };
    static const char *const types[] = {"language", "region",   "script",
                                        "calendar", "currency", NULL};
    const ULocaleDisplayNames *names = handle_get(js, argv[0], &display_names);
    int type = names ? intl_read_choice(js, argv[1], types) : -1;
    char code[INTL_NAME_SIZE];
    if (type < 0 || !(type == LANGUAGE ? intl_read_locale : intl_read_name)(js, argv[2], code))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UChar text[INTL_TEXT_SIZE];
    int32_t size;
    if (type == LANGUAGE)
        size = uldn_localeDisplayName(names, code, text, INTL_TEXT_SIZE, &status);
    else if (type == REGION)
        size = uldn_regionDisplayName(names, code, text, INTL_TEXT_SIZE, &status);
    else if (type == SCRIPT)
        size = uldn_scriptDisplayName(names, code, text, INTL_TEXT_SIZE, &status);
    else
        size = uldn_keyValueDisplayName(names, types[type], code, text, INTL_TEXT_SIZE, &status);
    return intl_new_string(js, text, U_SUCCESS(status) ? size : 0, U_ZERO_ERROR);
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("start", 0, intl_start),
    JS_CFUNC_DEF("rewriteTag", 2, rewrite_tag),
    JS_CFUNC_DEF("replacement", 2, replacement),
    JS_CFUNC_DEF("hasLocale", 2, has_locale),
    JS_CFUNC_DEF("listValues", 2, list_values),
    JS_CFUNC_DEF("weekDays", 1, week_days),
    JS_CFUNC_DEF("isRightToLeft", 1, is_right_to_left),
    JS_CFUNC_DEF("numberingSystem", 1, numbering_system),
    JS_CFUNC_DEF("openDisplayNames", 3, open_display_names),
    JS_CFUNC_DEF("displayName", 3, display_name),
};

const struct native_group natives_intl_locale = {"intl-locale", functions, COUNT_OF(functions)};

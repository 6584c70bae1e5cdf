/* Dates and time zones. A format is given as an ICU date pattern, which a generator finds. */
#include <unicode/ucal.h>
#include <unicode/udat.h>
#include <unicode/udateintervalformat.h>
#include <unicode/udatpg.h>

#include "worker/natives/intl.h"
#include "worker/port.h"

#define EARLIEST_DATE (-8.64e15)

HANDLE_KIND(pattern_generator, udatpg_close);
HANDLE_KIND(date_format, udat_close);
HANDLE_KIND(interval_format, udtitvfmt_close);

/* Undefined unless it is a zone's name, in the right case. */
static JSValue canonical_zone(JSContext *js, NATIVE_ARGUMENTS)
{
    AUTO_UNITS struct units zone = {0};
    if (!intl_read_units(js, argv[0], &zone))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UChar name[INTL_NAME_SIZE];
    UBool is_known = false;
    int32_t size =
        ucal_getCanonicalTimeZoneID(zone.data, zone.size, name, INTL_NAME_SIZE, &is_known, &status);
    return U_SUCCESS(status) && is_known ? intl_new_string(js, name, size, status) : JS_UNDEFINED;
}

/* The zone of `Date`. To start ICU would double the time of a small run, so it opens on first use.
 */
static struct date_zone {
    JSContext *js;
    JSValue get_name;
    UCalendar *calendar;
} date_zone;

static UCalendar *open_date_zone(void)
{
    JSValue name = JS_Call(date_zone.js, date_zone.get_name, JS_UNDEFINED, 0, NULL);
    AUTO_UNITS struct units zone = {0};
    /* Only a full stack makes that throw, and `Date` has no way to pass an exception on. */
    if (JS_IsException(name) || !intl_read_units(date_zone.js, name, &zone))
        port_exit_out_of_memory();
    JS_FreeValue(date_zone.js, name);
    return ucal_open(zone.data, zone.size, "", UCAL_GREGORIAN, &(UErrorCode){U_ZERO_ERROR});
}

/* A local time that a change of the clocks skips or repeats takes the offset from before it. */
static int64_t zone_offset(__attribute__((unused)) void *opaque, int64_t ms, bool is_local)
{
    UCalendar *calendar =
        date_zone.calendar ? date_zone.calendar : (date_zone.calendar = open_date_zone());
    UErrorCode status = U_ZERO_ERROR;
    int32_t raw = 0, daylight = 0;
    ucal_setMillis(calendar, (UDate)ms, &status);
    if (!is_local)
        return ucal_get(calendar, UCAL_ZONE_OFFSET, &status) +
               ucal_get(calendar, UCAL_DST_OFFSET, &status);
    ucal_getTimeZoneOffsetFromLocal(calendar, UCAL_TZ_LOCAL_FORMER, UCAL_TZ_LOCAL_FORMER, &raw,
                                    &daylight, &status);
    return raw + daylight;
}

static JSValue use_zone(JSContext *js, NATIVE_ARGUMENTS)
{
    date_zone = (struct date_zone){js, JS_DupValue(js, argv[0])};
    JS_SetTimeZoneFunc(JS_GetRuntime(js), zone_offset, NULL);
    return JS_UNDEFINED;
}

static JSValue open_generator(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    if (!intl_read_locale(js, argv[0], id))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UDateTimePatternGenerator *generator = udatpg_open(id, &status);
    return intl_new_handle(js, &pattern_generator, generator, status);
}

static JSValue best_pattern(JSContext *js, NATIVE_ARGUMENTS)
{
    UDateTimePatternGenerator *generator = handle_get(js, argv[0], &pattern_generator);
    AUTO_UNITS struct units skeleton = {0};
    if (!generator || !intl_read_units(js, argv[1], &skeleton))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UChar pattern[INTL_TEXT_SIZE];
    int32_t size = udatpg_getBestPatternWithOptions(generator, skeleton.data, skeleton.size,
                                                    UDATPG_MATCH_HOUR_FIELD_LENGTH, pattern,
                                                    INTL_TEXT_SIZE, &status);
    return intl_new_string(js, pattern, size, status);
}

static JSValue field_name(JSContext *js, NATIVE_ARGUMENTS)
{
    /* In the order of UDateTimePatternField, and of UDateTimePGDisplayWidth. */
    static const char *const fields[] = {
        "era", "year",      "quarter", "month",  "weekOfYear", "", "weekday",      "",  "",
        "day", "dayPeriod", "hour",    "minute", "second",     "", "timeZoneName", NULL};
    static const char *const widths[] = {"long", "short", "narrow", NULL};
    UDateTimePatternGenerator *generator = handle_get(js, argv[0], &pattern_generator);
    int field = generator ? intl_read_choice(js, argv[1], fields) : -1;
    int width = field >= 0 ? intl_read_choice(js, argv[2], widths) : -1;
    if (width < 0)
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UChar name[INTL_TEXT_SIZE];
    int32_t size =
        udatpg_getFieldDisplayName(generator, (UDateTimePatternField)field,
                                   (UDateTimePGDisplayWidth)width, name, INTL_TEXT_SIZE, &status);
    return intl_new_string(js, name, size, status);
}

static JSValue skeleton_of(JSContext *js, NATIVE_ARGUMENTS)
{
    AUTO_UNITS struct units pattern = {0};
    if (!intl_read_units(js, argv[0], &pattern))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UChar skeleton[INTL_TEXT_SIZE];
    int32_t size =
        udatpg_getSkeleton(NULL, pattern.data, pattern.size, skeleton, INTL_TEXT_SIZE, &status);
    return intl_new_string(js, skeleton, size, status);
}

/* JavaScript's calendar is Gregorian even before 1582. Other calendars refuse this, harmlessly. */
static void make_proleptic(UDateFormat *format, UErrorCode *status)
{
    UCalendar *calendar = U_SUCCESS(*status) ? ucal_clone(udat_getCalendar(format), status) : NULL;
    if (!calendar)
        return;
    ucal_setGregorianChange(calendar, EARLIEST_DATE, &(UErrorCode){U_ZERO_ERROR});
    udat_setCalendar(format, calendar);
    ucal_close(calendar);
}

static JSValue open_styled(JSContext *js, NATIVE_ARGUMENTS)
{
    /* In the order of UDateFormatStyle, from UDAT_NONE on. */
    static const char *const styles[] = {"none", "full", "long", "medium", "short", NULL};
    char id[INTL_NAME_SIZE];
    AUTO_UNITS struct units zone = {0};
    int date = intl_read_choice(js, argv[2], styles);
    int time = date >= 0 ? intl_read_choice(js, argv[3], styles) : -1;
    if (time < 0 || !intl_read_locale(js, argv[0], id) || !intl_read_units(js, argv[1], &zone))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UDateFormat *format =
        udat_open(UDAT_NONE + time, UDAT_NONE + date, id, zone.data, zone.size, NULL, 0, &status);
    make_proleptic(format, &status);
    return intl_new_handle(js, &date_format, format, status);
}

/* From a pattern; or from a skeleton, for intervals. */
static JSValue open_format(JSContext *js, NATIVE_ARGUMENTS)
{
    char id[INTL_NAME_SIZE];
    AUTO_UNITS struct units zone = {0}, pattern = {0};
    if (!intl_read_locale(js, argv[0], id) || !intl_read_units(js, argv[1], &zone) ||
        !intl_read_units(js, argv[2], &pattern))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    if (JS_ToBool(js, argv[3])) {
        UDateIntervalFormat *interval =
            udtitvfmt_open(id, pattern.data, pattern.size, zone.data, zone.size, &status);
        return intl_new_handle(js, &interval_format, interval, status);
    }
    UDateFormat *format = udat_open(UDAT_PATTERN, UDAT_PATTERN, id, zone.data, zone.size,
                                    pattern.data, pattern.size, &status);
    make_proleptic(format, &status);
    return intl_new_handle(js, &date_format, format, status);
}

static JSValue pattern_of(JSContext *js, NATIVE_ARGUMENTS)
{
    const UDateFormat *format = handle_get(js, argv[0], &date_format);
    if (!format)
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UChar pattern[INTL_TEXT_SIZE];
    int32_t size = udat_toPattern(format, false, pattern, INTL_TEXT_SIZE, &status);
    return intl_new_string(js, pattern, size, status);
}

/* Takes `text`, and gives what intl_new_formatted would. */
static JSValue with_fields(JSContext *js, JSValue text, UFieldPositionIterator *fields)
{
    JSValue array = JS_NewArray(js);
    uint32_t length = 0;
    JS_DefinePropertyValueUint32(js, array, length++, text, JS_PROP_C_W_E);
    int32_t field[4] = {UFIELD_CATEGORY_DATE};
    while ((field[1] = ufieldpositer_next(fields, &field[2], &field[3])) >= 0)
        intl_push_integers(js, array, &length, field, COUNT_OF(field));
    return array;
}

static JSValue format_date(JSContext *js, NATIVE_ARGUMENTS)
{
    const UDateFormat *format = handle_get(js, argv[0], &date_format);
    double time;
    if (!format || JS_ToFloat64(js, &time, argv[1]) != 0)
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UFieldPositionIterator *fields = JS_ToBool(js, argv[2]) ? ufieldpositer_open(&status) : NULL;
    UChar units[INTL_TEXT_SIZE];
    int32_t size = udat_formatForFields(format, time, units, INTL_TEXT_SIZE, fields, &status);
    JSValue formatted = intl_new_string(js, units, size, status);
    if (fields && !JS_IsException(formatted))
        formatted = with_fields(js, formatted, fields);
    ufieldpositer_close(fields);
    return formatted;
}

/* The calendar of the plain format is used, since that one is proleptic. */
static JSValue format_interval(JSContext *js, NATIVE_ARGUMENTS)
{
    const UDateIntervalFormat *interval = handle_get(js, argv[0], &interval_format);
    const UDateFormat *plain = interval ? handle_get(js, argv[1], &date_format) : NULL;
    double times[2];
    if (!plain || JS_ToFloat64(js, &times[0], argv[2]) != 0 ||
        JS_ToFloat64(js, &times[1], argv[3]) != 0)
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UCalendar *ends[2];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        ends[i] = ucal_clone(udat_getCalendar(plain), &status);
        if (ends[i])
            ucal_setMillis(ends[i], times[i], &status);
    }
    UFormattedDateInterval *result = udtitvfmt_openResult(&status);
    udtitvfmt_formatCalendarToResult(interval, ends[0], ends[1], result, &status);
    const UFormattedValue *value = udtitvfmt_resultAsValue(result, &status);
    JSValue formatted = intl_new_formatted(js, value, true, status);
    udtitvfmt_closeResult(result);
    ucal_close(ends[0]);
    ucal_close(ends[1]);
    return formatted;
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("canonicalZone", 1, canonical_zone),
    JS_CFUNC_DEF("useZone", 1, use_zone),
    JS_CFUNC_DEF("openGenerator", 1, open_generator),
    JS_CFUNC_DEF("bestPattern", 2, best_pattern),
    JS_CFUNC_DEF("fieldName", 3, field_name),
    JS_CFUNC_DEF("skeletonOf", 1, skeleton_of),
    JS_CFUNC_DEF("openStyled", 4, open_styled),
    JS_CFUNC_DEF("openFormat", 4, open_format),
    JS_CFUNC_DEF("patternOf", 1, pattern_of),
    JS_CFUNC_DEF("formatDate", 3, format_date),
    JS_CFUNC_DEF("formatInterval", 4, format_interval),
};

const struct native_group natives_intl_date = {"intl-date", functions, COUNT_OF(functions)};

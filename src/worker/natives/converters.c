/* TextDecoder's encodings other than UTF-8. guest/web/converters.unit.ts documents each function.
 */
#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>

#include "worker/arena.h"
#include "worker/natives/intl.h"

/* More than a converter can hold back from an earlier chunk. */
#define MAX_HELD_BYTES 32

HANDLE_KIND(converter_kind, ucnv_close);

/* ICU's own substitute is at times U+001A. GB 18030 leaves out 0x80, which is the euro sign in GBK.
 */
static void substitute(const void *is_fatal, UConverterToUnicodeArgs *to, const char *bytes,
                       int32_t size, UConverterCallbackReason reason, UErrorCode *status)
{
    if (reason > UCNV_IRREGULAR)
        return;
    bool is_euro = size == 1 && (uint8_t)*bytes == 0x80 &&
                   strstr(ucnv_getName(to->converter, &(UErrorCode){U_ZERO_ERROR}), "gb18030");
    if (is_fatal && !is_euro)
        return;
    *status = U_ZERO_ERROR;
    ucnv_cbToUWriteUChars(to, is_euro ? u"\u20AC" : u"\uFFFD", 1, 0, status);
}

static JSValue open_converter(JSContext *js, NATIVE_ARGUMENTS)
{
    char name[INTL_NAME_SIZE];
    if (!intl_read_name(js, argv[0], name))
        return JS_EXCEPTION;
    UErrorCode status = U_ZERO_ERROR;
    UConverter *converter = ucnv_open(name, &status);
    ucnv_setToUCallBack(converter, substitute, JS_ToBool(js, argv[1]) ? converter : NULL, NULL,
                        NULL, &status);
    return intl_new_handle(js, &converter_kind, converter, status);
}

static JSValue convert(JSContext *js, NATIVE_ARGUMENTS)
{
    UConverter *converter = handle_get(js, argv[0], &converter_kind);
    struct span bytes;
    if (!converter || !natives_get_bytes(js, argv[1], &bytes))
        return JS_EXCEPTION;
    size_t room = bytes.size + MAX_HELD_BYTES;
    UChar *units = arena_allocate(room * sizeof *units), *end = units;
    UErrorCode status = U_ZERO_ERROR;
    ucnv_toUnicode(converter, &end, units + room, &bytes.data, bytes.data + bytes.size, NULL,
                   (UBool)(JS_ToBool(js, argv[2]) > 0), &status);
    if (U_FAILURE(status))
        ucnv_resetToUnicode(converter);
    JSValue text =
        U_SUCCESS(status) ? JS_NewStringUTF16(js, units, (size_t)(end - units)) : JS_UNDEFINED;
    arena_free(units);
    return text;
}

static const JSCFunctionListEntry functions[] = {
    JS_CFUNC_DEF("start", 0, intl_start),
    JS_CFUNC_DEF("open", 2, open_converter),
    JS_CFUNC_DEF("convert", 3, convert),
};

const struct native_group natives_converters = {"converters", functions, COUNT_OF(functions)};

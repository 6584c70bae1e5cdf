#include "base/emit.h"

#include <time.h>

#include "base/utf8.h"

static void emit_escape(struct buf *out, uint32_t code_point)
{
    static const char meanings[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *meaning =
        code_point < 0x80 ? memchr(meanings, (int)code_point, sizeof meanings - 1) : NULL;
    if (meaning)
        buf_append_bytes(out, (char[]){'\\', letters[meaning - meanings]}, 2);
    else
        buf_printf(out, "\\u%04x", code_point);
}

/* How many bytes at the start of `text` can stand in a JSON string as they are. */
static size_t literal_size(struct span text)
{
    size_t size = 0;
    while (size < text.size) {
        unsigned char byte = (unsigned char)text.data[size];
        uint32_t code_point;
        if (byte >= 0x80) {
            size_t step = utf8_decode(span_after(text, size), &code_point);
            if (step == 0 || utf8_is_surrogate(code_point))
                break;
            size += step;
        } else if (byte >= ' ' && byte != '"' && byte != '\\') {
            size++;
        } else {
            break;
        }
    }
    return size;
}

void emit_string(struct buf *out, struct span text)
{
    buf_append_char(out, '"');
    while (text.size) {
        size_t size = literal_size(text);
        if (size) {
            buf_append_bytes(out, text.data, size);
        } else {
            uint32_t code_point = UTF8_REPLACEMENT;
            size = utf8_decode(text, &code_point);
            emit_escape(out, code_point);
        }
        text = span_after(text, size ? size : 1);
    }
    buf_append_char(out, '"');
}

void emit_integer(struct buf *out, int64_t integer)
{
    char digits[20], *end = digits + sizeof digits, *start = end;
    uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    do
        *--start = (char)('0' + magnitude % 10);
    while (magnitude /= 10);
    if (integer < 0)
        *--start = '-';
    buf_append(out, span_between(start, end));
}

/* Formats with integers, because printf's "%f" follows the host program's locale. */
void emit_decimal(struct buf *out, double number)
{
    if (!(number > -1e15 && number < 1e15)) {
        buf_append(out, SPAN("null"));
        return;
    }
    int64_t thousandths = (int64_t)((number < 0 ? -number : number) * 1000 + 0.5);
    if (number < 0 && thousandths)
        buf_append_char(out, '-');
    emit_integer(out, thousandths / 1000);
    int64_t fraction = thousandths % 1000;
    if (fraction)
        buf_append_char(out, '.');
    for (; fraction; fraction = fraction % 100 * 10)
        buf_append_char(out, (char)('0' + fraction / 100));
}

void emit_item(struct buf *out)
{
    if (out->size && out->data[out->size - 1] != '[' && out->data[out->size - 1] != '{')
        buf_append_char(out, ',');
}

void emit_key(struct buf *out, const char *key)
{
    emit_item(out);
    emit_string(out, span_of(key));
    buf_append_char(out, ':');
}

void emit_string_field(struct buf *out, const char *key, struct span text)
{
    if (!text.data)
        return;
    emit_key(out, key);
    emit_string(out, text);
}

void emit_text_item(struct buf *out, const char *text)
{
    emit_item(out);
    emit_string(out, span_of(text));
}

void emit_texts_field(struct buf *out, const char *key, char *const *texts)
{
    emit_key(out, key);
    buf_append_char(out, '[');
    for (; texts && *texts; texts++)
        emit_text_item(out, *texts);
    buf_append_char(out, ']');
}

void emit_text_field(struct buf *out, const char *key, const char *text)
{
    emit_string_field(out, key, span_of(text));
}

void emit_json_field(struct buf *out, const char *key, struct span json)
{
    if (json.size == 0)
        return;
    emit_key(out, key);
    buf_append(out, json);
}

void emit_integer_field(struct buf *out, const char *key, int64_t integer)
{
    emit_key(out, key);
    emit_integer(out, integer);
}

void emit_decimal_field(struct buf *out, const char *key, double number)
{
    emit_key(out, key);
    emit_decimal(out, number);
}

void emit_boolean_field(struct buf *out, const char *key, bool boolean)
{
    emit_json_field(out, key, boolean ? SPAN("true") : SPAN("false"));
}

void emit_flag_field(struct buf *out, const char *key, bool flag)
{
    if (flag)
        emit_boolean_field(out, key, true);
}

void emit_time_field(struct buf *out, const char *key, int64_t epoch_ms)
{
    time_t seconds = epoch_ms / 1000;
    struct tm parts = {0};
    char text[64];
    gmtime_r(&seconds, &parts);
    strftime(text, sizeof text, "%FT%T", &parts);
    emit_key(out, key);
    buf_printf(out, "\"%s.%03dZ\"", text, (int)(epoch_ms % 1000));
}

#include "base/utf8.h"

#include <unistr.h>

/*
 * libunistring refuses surrogates. The bytes of one differ from those of the character 0x1000 below
 * it only in the first, which is greater by one, so that character stands in for it.
 */
#define SURROGATE_LEAD 0xED
#define SURROGATE_SHIFT 0x1000

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

size_t utf8_decode(struct span text, uint32_t *code_point)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    bool is_shifted = text.size >= 3 && bytes[0] == SURROGATE_LEAD;
    ucs4_t decoded = 0;
    int size = is_shifted
                   ? u8_mbtoucr(&decoded, (uint8_t[]){SURROGATE_LEAD - 1, bytes[1], bytes[2]}, 3)
               : text.size ? u8_mbtoucr(&decoded, bytes, text.size)
                           : 0;
    if (size <= 0)
        return 0;
    *code_point = decoded + (is_shifted ? SURROGATE_SHIFT : 0);
    return (size_t)size;
}

size_t utf8_encode(uint32_t code_point, char bytes[static UTF8_MAX_SIZE])
{
    bool is_shifted = utf8_is_surrogate(code_point);
    uint8_t *out = (uint8_t *)bytes;
    int size = u8_uctomb(out, code_point - (is_shifted ? SURROGATE_SHIFT : 0), UTF8_MAX_SIZE);
    if (is_shifted)
        out[0] = SURROGATE_LEAD;
    return size > 0 ? (size_t)size : 0;
}

struct span utf8_without_bom(struct span text)
{
    struct span mark = SPAN("\uFEFF");
    return span_after(text, span_starts_with(text, mark) ? mark.size : 0);
}

void utf8_append(struct buf *out, uint32_t code_point)
{
    char bytes[UTF8_MAX_SIZE];
    buf_append_bytes(out, bytes, utf8_encode(code_point, bytes));
}

struct span utf8_prefix(struct span text, size_t size)
{
    if (size >= text.size)
        return text;
    while (size > 0 && is_continuation(text.data[size]))
        size--;
    return (struct span){text.data, size};
}

size_t utf8_count(struct span text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += !is_continuation(text.data[i]);
    return count;
}

/* Controls, and characters that have no width or that reorder the text around them. */
static bool is_invisible(uint32_t code_point)
{
    static const uint32_t ranges[][2] = {
        {0x00, 0x1F},     {0x7F, 0x9F},     {0xAD, 0xAD},     {0x061C, 0x061C},
        {0x180E, 0x180E}, {0x200B, 0x200F}, {0x2028, 0x202E}, {0x2060, 0x206F},
        {0xD800, 0xDFFF}, {0xFEFF, 0xFEFF}, {0xFFF9, 0xFFFB}, {0xE0000, 0xE01EF},
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code_point >= ranges[i][0] && code_point <= ranges[i][1])
            return true;
    return false;
}

void utf8_append_visible(struct buf *out, struct span text)
{
    while (text.size) {
        uint32_t code_point = UTF8_REPLACEMENT;
        size_t size = utf8_decode(text, &code_point);
        if (!is_invisible(code_point))
            utf8_append(out, code_point);
        else
            buf_printf(out, code_point > 0xFFFF ? "\\u{%x}" : "\\u%04x", code_point);
        text = span_after(text, size ? size : 1);
    }
}

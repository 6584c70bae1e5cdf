#include "base/utf8.h"

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

size_t utf8_decode(struct span text, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text.size == 0)
        return 0;
    uint32_t value = (unsigned char)text.data[0];
    if (value < 0x80) {
        *code_point = value;
        return 1;
    }
    size_t size = value >= 0xF0 ? 4 : value >= 0xE0 ? 3 : 2;
    if (value < 0xC0 || value > 0xF4 || size > text.size)
        return 0;
    value &= 0xFFu >> (size + 1);
    for (size_t i = 1; i < size; i++) {
        if (!is_continuation(text.data[i]))
            return 0;
        value = value << 6 | ((unsigned char)text.data[i] & 0x3F);
    }
    if (value < smallest[size] || value > 0x10FFFF)
        return 0;
    *code_point = value;
    return size;
}

size_t utf8_encode(uint32_t code_point, char bytes[static UTF8_MAX_SIZE])
{
    static const unsigned char lead[] = {0, 0, 0xC0, 0xE0, 0xF0};
    size_t size = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--) {
        bytes[i] = (char)(0x80 | (code_point & 0x3F));
        code_point >>= 6;
    }
    bytes[0] = (char)(lead[size] | code_point);
    return size;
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

#include "config/text_file.h"

#include "base/file.h"
#include "base/utf8.h"

/* Claude Code keeps its history in the file that has its servers, so that one can be large. */
#define MAX_FILE_SIZE (64 * MIB)

static uint32_t unit_at(struct span bytes, size_t offset, bool big_endian)
{
    const unsigned char *unit = (const unsigned char *)bytes.data + offset;
    return (uint32_t)unit[!big_endian] << 8 | unit[big_endian];
}

static void append_utf16(struct buf *text, struct span bytes, bool big_endian)
{
    for (size_t i = 0; i + 2 <= bytes.size; i += 2) {
        uint32_t code_point = unit_at(bytes, i, big_endian);
        uint32_t next = i + 4 <= bytes.size ? unit_at(bytes, i + 2, big_endian) : 0;
        if ((code_point & 0xFC00) == 0xD800 && (next & 0xFC00) == 0xDC00) {
            code_point = 0x10000 + ((code_point & 0x3FF) << 10 | (next & 0x3FF));
            i += 2;
        }
        utf8_append(text, code_point);
    }
}

/* Without a mark, UTF-16 shows in the zero half of its first character. */
static void append_decoded(struct buf *text, struct span bytes)
{
    uint32_t first = bytes.size >= 2 ? unit_at(bytes, 0, true) : UTF8_REPLACEMENT;
    if (first == 0xFEFF || first <= 0xFF)
        append_utf16(text, bytes, true);
    else if (first == 0xFFFE || (first & 0xFF) == 0)
        append_utf16(text, bytes, false);
    else
        buf_append(text, bytes);
}

static void append_with_line_feeds(struct buf *out, struct span text)
{
    for (const char *cr; (cr = memchr(text.data, '\r', text.size));) {
        buf_append(out, span_between(text.data, cr));
        text = span_between(cr + 1, text.data + text.size);
        if (!span_starts_with(text, SPAN("\n")))
            buf_append_char(out, '\n');
    }
    buf_append(out, text);
}

bool text_file_read(const char *path, struct buf *text, struct error *error)
{
    AUTO_BUF struct buf bytes = {0}, decoded = {0};
    if (!file_read(path, MAX_FILE_SIZE, &bytes, error))
        return false;
    append_decoded(&decoded, buf_span(&bytes));
    struct span content = buf_span(&decoded), mark = SPAN("\xEF\xBB\xBF");
    while (span_starts_with(content, mark))
        content = span_after(content, mark.size);
    append_with_line_feeds(text, content);
    return !(decoded.failed || text->failed) || error_no_memory(error);
}

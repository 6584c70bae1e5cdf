/* What JSON lacks is overwritten with spaces, so the strict scanner's offsets fit the original. */
#include "config/jsonc.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "config/text_file.h"

/* The size of the comment that starts `rest`; 0 if there is none, or if it is never closed. */
static size_t comment_size(struct span rest)
{
    if (span_starts_with(rest, SPAN("//"))) {
        const char *end = memchr(rest.data, '\n', rest.size);
        return end ? (size_t)(end - rest.data) : rest.size;
    }
    if (!span_starts_with(rest, SPAN("/*")))
        return 0;
    const char *end = memmem(rest.data + 2, rest.size - 2, "*/", 2);
    return end ? (size_t)(end + 2 - rest.data) : 0;
}

/* Text that was pasted from a web page is often indented with spaces that are not ASCII. */
static size_t odd_space_size(struct span rest)
{
    uint32_t code_point = 0;
    size_t size = utf8_decode(rest, &code_point);
    bool is_space = code_point == 0xA0 || (code_point >= 0x2000 && code_point <= 0x200B) ||
                    code_point == 0x202F || code_point == 0x3000 || code_point == 0xFEFF;
    return is_space ? size : 0;
}

static void blank_comments(char *at, const char *end)
{
    while (at < end) {
        struct span rest = span_between(at, end);
        size_t blank = *at == '/' ? comment_size(rest) : odd_space_size(rest);
        if (blank) {
            memset(at, ' ', blank);
            at += blank;
        } else if (span_starts_with(rest, SPAN("/*"))) {
            return;
        } else {
            at += *at == '"' ? scan_skip_string(at, end) - at : 1;
        }
    }
}

static void blank_trailing_commas(char *at, const char *end)
{
    for (char previous = '['; (at += scan_skip_space(at, end) - at) < end;) {
        char byte = *at;
        const char *next = byte == '"' ? scan_skip_string(at, end) : scan_skip_space(at + 1, end);
        if (byte == ',' && !strchr("[{,:", previous) && next < end &&
            (*next == ']' || *next == '}'))
            *at = ' ';
        previous = byte;
        at += next - at;
    }
}

/* Words for the usual slips, which the scanner knows only as something unexpected. */
static const char *explain(const char *fault, struct span rest)
{
    static const struct {
        const char *start, *words;
    } slips[] = {
        {"/*", "a comment is not closed"},
        {"#", "a comment starts with //, not #"},
        {"```", "remove the Markdown fence"},
        {"'", "JSON needs straight double quotes"},
        {"\u201C", "JSON needs straight double quotes"},
        {"\u201D", "JSON needs straight double quotes"},
        {"\\", "malformed escape; write a backslash as \\\\"},
        {"\n", "a string is not closed"},
    };
    if (rest.size == 0)
        return "the file ends too early";
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        if (span_starts_with(rest, span_of(slips[i].start)))
            return slips[i].words;
    return strcmp(fault, "malformed UTF-8") == 0 ? "this is not UTF-8; save the file as UTF-8"
                                                 : fault;
}

static bool refuse_at(struct span text, size_t offset, const char *fault, struct error *error)
{
    size_t line = 1, line_start = 0;
    for (size_t i = 0; i < offset; i++) {
        if (text.data[i] == '\n') {
            line++;
            line_start = i + 1;
        }
    }
    size_t column = 1 + utf8_count(span_between(text.data + line_start, text.data + offset));
    return error_as(error, ERROR_INVALID, "line %zu, column %zu: %s", line, column,
                    explain(fault, span_after(text, offset)));
}

static bool convert(struct span text, struct buf *json, struct error *error)
{
    AUTO_BUF struct buf plain = {0};
    buf_append(&plain, text);
    if (plain.failed)
        return error_no_memory(error);
    if (plain.size == 0)
        return error_as(error, ERROR_INVALID, "the file is empty");
    blank_comments(plain.data, plain.data + plain.size);
    blank_trailing_commas(plain.data, plain.data + plain.size);

    size_t offset;
    const char *fault = scan_find_fault(buf_span(&plain), 0, &offset);
    if (fault)
        return refuse_at(text, offset, fault, error);
    scan_compact(buf_span(&plain), json);
    return !json->failed || error_no_memory(error);
}

bool jsonc_read(const char *path, struct buf *json, struct error *error)
{
    AUTO_BUF struct buf text = {0};
    return text_file_read(path, &text, error) &&
           (convert(buf_span(&text), json, error) || error_wrap(error, "%s", path));
}

struct span jsonc_member(struct span object, const char *key)
{
    struct span found = SPAN_NONE, name, value;
    if (scan_kind(object) != SCAN_OBJECT)
        return found;
    for (struct scan_cursor cursor = scan_enter(object); scan_next_member(&cursor, &name, &value);)
        if (scan_is(name, key))
            found = value;
    return scan_kind(found) == SCAN_NULL ? SPAN_NONE : found;
}

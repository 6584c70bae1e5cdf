#include "config/jsonc.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "config/text_file.h"

size_t jsonc_comment_size(struct span rest)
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

static void blank_comments(char *at, const char *end)
{
    while (at < end) {
        struct span rest = span_between(at, end);
        size_t blank = *at == '/' ? jsonc_comment_size(rest) : 0;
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

/* Explains the usual mistakes, which the scanner knows only as something unexpected. */
static const char *explain(const char *fault, struct span rest)
{
    static const struct {
        const char *start, *words;
    } mistakes[] = {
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
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        if (span_starts_with(rest, span_of(mistakes[i].start)))
            return mistakes[i].words;
    return fault;
}

static bool refuse_at(struct span text, size_t offset, const char *fault, struct error *error)
{
    const char *line_end = memrchr(text.data, '\n', offset);
    size_t column =
        1 + utf8_count(span_between(line_end ? line_end + 1 : text.data, text.data + offset));
    struct span rest = span_after(text, offset);
    error_as(error, ERROR_INVALID, "line %zu, column %zu: %s", text_line_at(text, offset), column,
             explain(fault, rest));

    /* Text from a web page often has characters that look like spaces, or like nothing. */
    uint32_t code_point = 0;
    if (utf8_decode(rest, &code_point) > 1)
        error_as(error, ERROR_INVALID, "%s; replace the character U+%04X, which may be invisible",
                 error->message, code_point);
    return false;
}

bool jsonc_parse(struct span text, struct buf *json, struct error *error)
{
    buf_append(json, text);
    if (json->failed)
        return error_no_memory(error);
    if (json->size == 0)
        return error_as(error, ERROR_INVALID, "the file is empty");
    blank_comments(json->data, json->data + json->size);
    blank_trailing_commas(json->data, json->data + json->size);

    size_t offset;
    const char *fault = scan_find_fault(buf_span(json), 0, &offset);
    return !fault || refuse_at(text, offset, fault, error);
}

bool jsonc_read(const char *path, struct buf *json, struct error *error)
{
    AUTO_BUF struct buf text = {0}, spaced = {0};
    if (!text_file_read(path, &text, error))
        return false;
    if (!jsonc_parse(buf_span(&text), &spaced, error))
        return error_wrap(error, "%s", path);
    scan_compact(buf_span(&spaced), json);
    return !json->failed || error_no_memory(error);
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

struct span jsonc_find(struct span object, const char *path)
{
    while (*path) {
        char key[64] = {0};
        size_t size = strcspn(path, ".");
        object = size < sizeof key ? jsonc_member(object, memcpy(key, path, size)) : SPAN_NONE;
        path += size + (path[size] == '.');
    }
    return object;
}

bool jsonc_is_comment_key(const char *key)
{
    return key[0] && strchr("/_$#", key[0]);
}

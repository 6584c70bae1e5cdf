#include "base/scan.h"

#include <errno.h>
#include <locale.h>

#include "base/utf8.h"

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

const char *scan_skip_space(const char *at, const char *end)
{
    while (at < end && is_space(*at))
        at++;
    return at;
}

const char *scan_skip_string(const char *quote, const char *end)
{
    for (const char *at = quote + 1; at < end; at++) {
        at = memchr(at, '"', (size_t)(end - at));
        if (!at)
            break;
        const char *escapes = at;
        while (escapes > quote && escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            return at + 1;
    }
    return end;
}

/* Steps to the next bracket or backslash, or close to the end, and counts the quotes on the way. */
static const char *skip_flat_text(const char *at, const char *end, bool *in_string)
{
    byte_block quotes = {0};
    for (; end - at >= BLOCK_SIZE; at += BLOCK_SIZE) {
        byte_block block = block_at(at), folded = block | ('{' - '[');
        int stop = block_first((folded == '{') | (folded == '}') | (block == '\\'));
        if (stop < BLOCK_SIZE) {
            quotes ^= (block == '"') & block_prefix(stop);
            at += stop;
            break;
        }
        quotes ^= block == '"';
    }
    *in_string ^= block_is_odd(quotes);
    return at;
}

static const char *skip_container(const char *at, const char *end)
{
    size_t depth = 0;
    for (bool in_string = false; (at = skip_flat_text(at, end, &in_string)) < end; at++) {
        if (*at == '"')
            in_string = !in_string;
        else if (in_string)
            at += *at == '\\' && at + 1 < end;
        else if (*at == '{' || *at == '[')
            depth++;
        else if ((*at == '}' || *at == ']') && --depth == 0)
            return at + 1;
    }
    return end;
}

static const char *skip_value(const char *at, const char *end)
{
    if (*at == '"')
        return scan_skip_string(at, end);
    if (*at == '{' || *at == '[')
        return skip_container(at, end);
    do
        at++;
    while (at < end && *at != ',' && *at != '}' && *at != ']' && !is_space(*at));
    return at;
}

static struct span trim(struct span value)
{
    while (value.size && is_space(value.data[0]))
        value = span_after(value, 1);
    while (value.size && is_space(value.data[value.size - 1]))
        value.size--;
    return value;
}

enum scan_kind scan_kind(struct span value)
{
    value = trim(value);
    if (value.size == 0)
        return SCAN_ABSENT;
    switch (value.data[0]) {
    case '{':
        return SCAN_OBJECT;
    case '[':
        return SCAN_ARRAY;
    case '"':
        return SCAN_STRING;
    case 't':
    case 'f':
        return SCAN_BOOLEAN;
    case 'n':
        return SCAN_NULL;
    default:
        return SCAN_NUMBER;
    }
}

struct scan_cursor scan_enter(struct span container)
{
    enum scan_kind kind = scan_kind(container);
    if (kind != SCAN_ARRAY && kind != SCAN_OBJECT)
        return (struct scan_cursor){0};
    container = trim(container);
    return (struct scan_cursor){container.data + 1, container.data + container.size};
}

bool scan_next_item(struct scan_cursor *cursor, struct span *item)
{
    if (!cursor->at)
        return false;
    const char *at = scan_skip_space(cursor->at, cursor->end);
    if (at < cursor->end && (*at == ',' || *at == ':'))
        at = scan_skip_space(at + 1, cursor->end);
    if (at == cursor->end || *at == ']' || *at == '}')
        return false;
    cursor->at = skip_value(at, cursor->end);
    *item = span_between(at, cursor->at);
    return true;
}

bool scan_next_member(struct scan_cursor *cursor, struct span *key, struct span *value)
{
    return scan_next_item(cursor, key) && scan_next_item(cursor, value);
}

bool scan_has_items(struct span value)
{
    struct scan_cursor cursor = scan_enter(value);
    struct span first;
    return scan_next_item(&cursor, &first);
}

struct span scan_member(struct span object, const char *key)
{
    if (scan_kind(object) != SCAN_OBJECT)
        return SPAN_NONE;
    struct scan_cursor cursor = scan_enter(object);
    struct span name, value;
    while (scan_next_member(&cursor, &name, &value))
        if (scan_is(name, key))
            return value;
    return SPAN_NONE;
}

/* What stands between a string's quotes; absent for any other value. */
static struct span string_body(struct span value)
{
    value = trim(value);
    if (value.size < 2 || value.data[0] != '"')
        return SPAN_NONE;
    return (struct span){value.data + 1, value.size - 2};
}

bool scan_is_true(struct span value)
{
    return span_equals(trim(value), SPAN("true"));
}

/* Takes one \uXXXX from the start of `rest`. */
static bool take_code_unit(struct span *rest, uint32_t *unit)
{
    if (rest->size < 6 || !span_starts_with(*rest, SPAN("\\u")))
        return false;
    char digits[5] = {0};
    memcpy(digits, rest->data + 2, 4);
    *unit = (uint32_t)strtoul(digits, NULL, 16) & 0xFFFF;
    *rest = span_after(*rest, 6);
    return true;
}

/* Takes the escape that starts `rest`. Returns how many bytes it stands for. */
static size_t take_escape(struct span *rest, char bytes[static UTF8_MAX_SIZE])
{
    uint32_t unit, low;
    if (take_code_unit(rest, &unit)) {
        struct span after_pair = *rest;
        if (unit >> 10 == 0x36 && take_code_unit(&after_pair, &low) && low >> 10 == 0x37) {
            unit = 0x10000 + ((unit & 0x3FF) << 10 | (low & 0x3FF));
            *rest = after_pair;
        }
        return utf8_encode(unit, bytes);
    }
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    struct span escaped = span_after(*rest, 1);
    *rest = span_after(*rest, 2);
    if (!escaped.size)
        return 0;
    const char *letter = memchr(letters, *escaped.data, sizeof letters - 1);
    bytes[0] = *(letter ? &meanings[letter - letters] : escaped.data);
    return 1;
}

/* Takes a stretch without escapes off a string's body, or else one escape, decoded into `room`. */
static struct span take_piece(struct span *rest, char room[static UTF8_MAX_SIZE])
{
    if (*rest->data == '\\')
        return (struct span){room, take_escape(rest, room)};
    const char *escape = memchr(rest->data, '\\', rest->size);
    struct span plain = escape ? span_between(rest->data, escape) : *rest;
    *rest = span_after(*rest, plain.size);
    return plain;
}

bool scan_is(struct span value, const char *text)
{
    struct span rest = string_body(value), wanted = span_of(text);
    if (!rest.data || !wanted.data)
        return false;
    if (!memchr(rest.data, '\\', rest.size))
        return span_equals(rest, wanted);
    for (char room[UTF8_MAX_SIZE]; rest.size;) {
        struct span piece = take_piece(&rest, room);
        if (!span_starts_with(wanted, piece))
            return false;
        wanted = span_after(wanted, piece.size);
    }
    return wanted.size == 0;
}

bool scan_string(struct span value, struct buf *text)
{
    struct span rest = string_body(value);
    if (!rest.data)
        return false;
    buf_reserve(text, rest.size);
    for (char room[UTF8_MAX_SIZE]; rest.size;)
        buf_append(text, take_piece(&rest, room));
    return true;
}

char *scan_text(struct span value)
{
    AUTO_BUF struct buf text = {0};
    if (!scan_string(value, &text) || strlen(buf_text(&text)) != text.size)
        return NULL;
    return buf_take(&text);
}

bool scan_integer(struct span value, int64_t *integer)
{
    char digits[24] = {0}, *end;
    value = trim(value);
    if (value.size == 0 || value.size >= sizeof digits)
        return false;
    memcpy(digits, value.data, value.size);
    errno = 0;
    long long parsed = strtoll(digits, &end, 10);
    if (errno || end != digits + value.size)
        return false;
    *integer = parsed;
    return true;
}

bool scan_number(struct span value, double *number)
{
    if (scan_kind(value) != SCAN_NUMBER)
        return false;
    /* A host program may have chosen a locale whose decimal sign is a comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    AUTO_FREE char *digits = span_dup(value);
    if (plain && digits)
        *number = strtod_l(digits, NULL, plain);
    if (plain)
        freelocale(plain);
    return plain && digits;
}

void scan_compact(struct span json, struct buf *out)
{
    if (json.size == 0)
        return;
    const char *end = json.data + json.size, *kept = json.data;
    for (const char *at = kept; at < end;) {
        if (*at == '"') {
            at = scan_skip_string(at, end);
        } else if (is_space(*at)) {
            buf_append(out, span_between(kept, at));
            kept = at = scan_skip_space(at, end);
        } else {
            at++;
        }
    }
    buf_append(out, span_between(kept, end));
}

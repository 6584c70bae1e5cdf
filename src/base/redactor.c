#include "base/redactor.h"

#include <ctype.h>
#include <strings.h>

#include "base/base64.h"
#include "base/emit.h"
#include "base/scan.h"
#include "base/utf8.h"

#define MARK "[redacted]"
#define ESCAPE_STARTS "%\\&"
/* In place of a match's size: the text ends before that can be known. */
#define UNDECIDED SIZE_MAX

enum {
    /* A shorter run of base64 or hex would turn up in images by chance. */
    MIN_ENCODED_SIZE = 7,
    MAX_BACKSLASHES = 8, /* as in JSON within JSON within JSON */
    MAX_ESCAPE_SIZE = 32,
};

/* Patterns */

static void allow_bytes(uint32_t table[static 256], const char *bytes, uint32_t bit)
{
    for (; *bytes; bytes++)
        table[(unsigned char)*bytes] |= bit;
}

static void add_pattern(struct redactor *redactor, struct span pattern)
{
    if (pattern.size < 2 || memchr(pattern.data, '\0', pattern.size) ||
        texts_contain(&redactor->patterns, pattern))
        return;
    uint32_t bit = UINT32_C(1) << redactor->patterns.count % 32;
    unsigned char first = (unsigned char)pattern.data[0];
    texts_add(&redactor->patterns, pattern);
    redactor->by_first[first] |= bit;
    redactor->by_second[(unsigned char)pattern.data[1]] |= bit;
    allow_bytes(redactor->by_first, first == ' ' ? "+" ESCAPE_STARTS : ESCAPE_STARTS, bit);
    allow_bytes(redactor->by_second, ESCAPE_STARTS "+u#234567", bit);
    for (size_t byte = 0; byte < 256 && !isalnum(first); byte++)
        redactor->by_second[byte] |= bit;
}

static void add_encoded(struct redactor *redactor, const struct buf *text, struct span part)
{
    redactor->patterns.failed |= text->failed;
    if (!text->failed && part.size >= MIN_ENCODED_SIZE)
        add_pattern(redactor, part);
}

/* Adds the characters that depend on the secret alone, when `offset` bytes come before it. */
static void add_base64(struct redactor *redactor, struct span secret, size_t offset)
{
    AUTO_BUF struct buf padded = {0}, text = {0};
    buf_append_bytes(&padded, "\0\0", offset);
    buf_append(&padded, secret);
    base64_append(&text, buf_span(&padded));
    text.failed |= padded.failed;
    struct span part = span_after((struct span){buf_text(&text), padded.size * 4 / 3},
                                  text.failed ? 0 : (offset * 4 + 2) / 3);
    add_encoded(redactor, &text, part);
    for (char *at = text.data; at && (at = strpbrk(at, "+/"));)
        *at = *at == '+' ? '-' : '_';
    add_encoded(redactor, &text, part);
}

static void add_hex(struct redactor *redactor, struct span secret, bool is_upper)
{
    AUTO_BUF struct buf text = {0};
    for (size_t i = 0; i < secret.size; i++)
        buf_printf(&text, is_upper ? "%02X" : "%02x", (unsigned char)secret.data[i]);
    add_encoded(redactor, &text, buf_span(&text));
}

void redactor_add(struct redactor *redactor, struct span secret)
{
    add_pattern(redactor, secret);
    for (size_t offset = 0; offset < 3; offset++)
        add_base64(redactor, secret, offset);
    add_hex(redactor, secret, false);
    add_hex(redactor, secret, true);
}

void redactor_remove(struct redactor *redactor, struct span secret)
{
    struct redactor removed = {0}, kept = {.patterns.failed = redactor->patterns.failed};
    redactor_add(&removed, secret);
    for (size_t i = 0; i < redactor->patterns.count; i++)
        if (!texts_contain(&removed.patterns, span_of(redactor->patterns.items[i])))
            add_pattern(&kept, span_of(redactor->patterns.items[i]));
    redactor_free(&removed);
    redactor_free(redactor);
    *redactor = kept;
}

void redactor_free(struct redactor *redactor)
{
    texts_free(&redactor->patterns);
    *redactor = (struct redactor){0};
}

/* Escapes. Each `take` function moves `text` past what it has matched. */

static bool take(struct span *text, const char *wanted)
{
    size_t size = strlen(wanted);
    if (text->size < size || strncasecmp(text->data, wanted, size) != 0)
        return false;
    *text = span_after(*text, size);
    return true;
}

/* Takes up to `max_digits` digits if they are that number. */
static bool take_number(struct span *text, uint32_t wanted, uint32_t base, size_t max_digits)
{
    uint32_t number = 0;
    size_t size = 0;
    for (; size < max_digits && size < text->size; size++) {
        int byte = tolower((unsigned char)text->data[size]);
        if (!(base == 16 ? isxdigit(byte) : isdigit(byte)))
            break;
        number = number * base + (uint32_t)(isdigit(byte) ? byte - '0' : byte - 'a' + 10);
    }
    if (number == wanted)
        *text = span_after(*text, size);
    return number == wanted;
}

/* "%2F", or "%252F" for a URL within a URL. */
static bool take_percent_escapes(struct span *text, struct span character)
{
    for (size_t i = 0; i < character.size; i++) {
        unsigned char byte = (unsigned char)character.data[i];
        if (!take(text, "%") || !(take_number(text, byte, 16, 2) ||
                                  (take(text, "25") && take_number(text, byte, 16, 2))))
            return false;
    }
    return true;
}

static bool take_backslashes(struct span *text)
{
    size_t count = 0;
    while (count < MAX_BACKSLASHES && take(text, "\\"))
        count++;
    return count > 0;
}

static bool take_json_escape(struct span *text, uint32_t point)
{
    static const char *const short_forms[128] = {
        ['\n'] = "n", ['\r'] = "r", ['\t'] = "t", ['/'] = "/",
        ['"'] = "\"", ['\''] = "'", ['\\'] = ""};
    if (!take_backslashes(text))
        return false;
    if (point < 128 && short_forms[point] && take(text, short_forms[point]))
        return true;
    if (point <= 0xFFFF)
        return take(text, "u") && take_number(text, point, 16, 4);
    return take(text, "u") && take_number(text, 0xD7C0 + (point >> 10), 16, 4) &&
           take_json_escape(text, 0xDC00 + (point & 0x3FF));
}

static bool take_html_escape(struct span *text, uint32_t point)
{
    static const char *const names[128] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&apos;"};
    if (point < 128 && names[point] && take(text, names[point]))
        return true;
    return take(text, "&#") && take_number(text, point, take(text, "x") ? 16 : 10, 7) &&
           take(text, ";");
}

/* Leaves `text` as it is unless it starts with an escape of the character. */
static bool take_escape(struct span *text, struct span character, uint32_t point)
{
    struct span rest = *text;
    char start = rest.data[0];
    bool found = start == '%'    ? take_percent_escapes(&rest, character)
                 : start == '\\' ? take_json_escape(&rest, point)
                 : start == '&'  ? take_html_escape(&rest, point)
                                 : point == ' ' && take(&rest, "+");
    if (found)
        *text = rest;
    return found;
}

/* Matching. `is_whole` says that no more text follows. */

/* The size of the pattern's match at the start of `text`, or 0, or UNDECIDED. */
static size_t match(struct span pattern, struct span text, bool is_whole)
{
    /* First, since a secret with "%25" or "&amp;" in it would be taken for an escaped one. */
    if (span_starts_with(text, pattern))
        return pattern.size;
    if (!is_whole && span_starts_with(pattern, text))
        return UNDECIDED;
    struct span rest = text;
    while (pattern.size) {
        bool may_be_escape = rest.size && rest.data[0] && strchr(ESCAPE_STARTS, rest.data[0]);
        if (!is_whole && (!rest.size || (may_be_escape && rest.size < MAX_ESCAPE_SIZE &&
                                         !memchr(rest.data, '\n', rest.size))))
            return UNDECIDED;
        uint32_t point = 0;
        size_t size = utf8_decode(pattern, &point);
        struct span character = {pattern.data, may_be_escape && size ? size : 1};
        if (!rest.size)
            return 0;
        if (!take_escape(&rest, character, point)) {
            if (rest.data[0] != pattern.data[0])
                return 0;
            character.size = 1;
            rest = span_after(rest, 1);
        }
        /* An escaped backslash takes the whole run of them. */
        do
            pattern = span_after(pattern, character.size);
        while (point == '\\' && span_starts_with(pattern, SPAN("\\")));
    }
    return text.size - rest.size;
}

/* The longest match of any pattern at the start of `text`, which is not empty. */
static inline size_t match_any(const struct redactor *redactor, struct span text, bool is_whole)
{
    uint32_t candidates = redactor->by_first[(unsigned char)text.data[0]];
    if (text.size > 1)
        candidates &= redactor->by_second[(unsigned char)text.data[1]];
    size_t longest = 0;
    for (; candidates; candidates &= candidates - 1) {
        for (size_t i = (size_t)__builtin_ctz(candidates); i < redactor->patterns.count; i += 32) {
            size_t size = match(span_of(redactor->patterns.items[i]), text, is_whole);
            longest = size > longest ? size : longest;
        }
    }
    return longest;
}

/*
 * Finds the first secret, together with all that overlap it. Returns its offset, or the text's size
 * if there is none, and sets `size` to its size, to 0 or to UNDECIDED.
 */
static size_t find(const struct redactor *redactor, struct span text, bool is_whole, size_t *size)
{
    size_t start = 0;
    *size = 0;
    while (start < text.size && !(*size = match_any(redactor, span_after(text, start), is_whole)))
        start++;
    for (size_t at = 1; *size != UNDECIDED && at < *size; at++) {
        size_t more = match_any(redactor, span_after(text, start + at), is_whole);
        if (more == UNDECIDED || at + more > *size)
            *size = more == UNDECIDED ? more : at + more;
    }
    return start;
}

/* Returns the end of `text` that is undecided. */
static struct span redact(const struct redactor *redactor, struct span text, bool is_whole,
                          struct buf *out)
{
    out->failed |= redactor->patterns.failed;
    while (text.size) {
        size_t size, start = find(redactor, text, is_whole, &size);
        buf_append_bytes(out, text.data, start);
        if (size == UNDECIDED)
            return span_after(text, start);
        if (size)
            buf_append(out, SPAN(MARK));
        text = span_after(text, start + size);
    }
    return text;
}

void redact_text(const struct redactor *redactor, struct span text, struct buf *out)
{
    redact(redactor, text, true, out);
}

void redact_piece(const struct redactor *redactor, struct buf *held, struct span piece,
                  struct buf *out)
{
    buf_append(held, piece);
    out->failed |= held->failed;
    size_t undecided = redact(redactor, buf_span(held), false, out).size;
    if (held->size > undecided)
        buf_remove(held, 0, held->size - undecided);
}

/* The text of a string or a number. `storage` holds it if it has escapes. */
static struct span text_of(struct span token, struct buf *storage)
{
    if (token.data[0] != '"')
        return token;
    if (!memchr(token.data, '\\', token.size))
        return (struct span){token.data + 1, token.size - 2};
    buf_truncate(storage, 0);
    scan_string(token, storage);
    return buf_span(storage);
}

struct span redact_json(const struct redactor *redactor, struct span json, struct buf *out)
{
    if (redactor_is_empty(redactor) || !json.size)
        return json;
    AUTO_BUF struct buf storage = {0}, redacted = {0};
    const char *end = json.data + json.size, *copied = json.data;
    for (const char *at = json.data; at < end;) {
        const char *start = at++;
        if (*start == '"')
            at = scan_skip_string(start, end);
        else if (*start == '-' || isdigit((unsigned char)*start))
            while (at < end && strchr("0123456789+-.eE", *at))
                at++;
        else
            continue;
        size_t size;
        struct span text = text_of(span_between(start, at), &storage);
        if (find(redactor, text, true, &size) == text.size)
            continue;
        buf_truncate(&redacted, 0);
        redact_text(redactor, text, &redacted);
        buf_append(out, span_between(copied, start));
        emit_string(out, buf_span(&redacted));
        copied = at;
    }
    out->failed |= storage.failed || redacted.failed || redactor->patterns.failed;
    if (copied == json.data && !out->failed)
        return json;
    buf_append(out, span_between(copied, end));
    return out->failed ? SPAN_NONE : buf_span(out);
}

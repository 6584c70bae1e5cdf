/*
 * Reads JSON in place, as spans, and builds no tree: numbers keep their digits and strings their
 * escapes on the way through. Validate a document once; the other functions then find its parts.
 * They stay within bounds on any bytes, and treat an absent span as a value of no kind.
 */
#pragma once

#include <stdint.h>

#include "base/block.h"
#include "base/buf.h"
#include "base/error.h"

#define SCAN_MAX_DEPTH 1000

enum scan_rule {
    SCAN_UNIQUE_KEYS = 1, /* refuse an object that repeats a key */
    SCAN_ANY_BYTES = 2,   /* let strings hold bytes that are not UTF-8 */
};

enum scan_kind {
    SCAN_ABSENT,
    SCAN_NULL,
    SCAN_BOOLEAN,
    SCAN_NUMBER,
    SCAN_STRING,
    SCAN_ARRAY,
    SCAN_OBJECT,
};

/* Whether `json` is exactly one value, with optional whitespace. `rules` are scan_rule bits. */
MUST_USE bool scan_validate(struct span json, unsigned rules, struct error *error);
/* Validates for a caller that words the error itself. Returns the fault at `*offset`, or NULL. */
const char *scan_find_fault(struct span json, unsigned rules, size_t *offset);

enum scan_kind scan_kind(struct span value);

/* Whether the value is absent or null, either of which leaves an option at its default. */
static inline bool scan_is_unset(struct span value)
{
    return scan_kind(value) <= SCAN_NULL;
}

/* A place in an array or object. */
struct scan_cursor {
    const char *at, *end;
};

/* A cursor before the first item or member; an exhausted one for any other value. */
struct scan_cursor scan_enter(struct span container);
bool scan_next_item(struct scan_cursor *cursor, struct span *item);
/* `key` is a JSON string, quotes and all. */
bool scan_next_member(struct scan_cursor *cursor, struct span *key, struct span *value);

/* Whether it is an array or an object, and not an empty one. */
bool scan_has_items(struct span value);

/* The first member with that key, or an absent span. Takes time in the bytes before its end. */
struct span scan_member(struct span object, const char *key);

/* Whether `value` is a string that reads as `text`. It allocates nothing. */
bool scan_is(struct span value, const char *text);
bool scan_is_true(struct span value);
/* These return false, and leave their output alone, for a value of another kind. */
bool scan_string(struct span value, struct buf *text);
bool scan_integer(struct span value, int64_t *integer);
bool scan_number(struct span value, double *number);
/* The string's text for the caller to free; NULL for another kind, or if it holds a NUL. */
char *scan_text(struct span value);

/* Appends valid JSON without its whitespace, so that it fits on one line. */
void scan_compact(struct span json, struct buf *out);

/* For other parsers: the end of the string whose opening quote is at `quote`, or `end`. */
const char *scan_skip_string(const char *quote, const char *end);
const char *scan_skip_space(const char *at, const char *end);

/* Inside a string: steps over printable ASCII, up to a quote, a backslash or any other byte. */
static inline const char *scan_skip_plain(const char *at, const char *end)
{
    for (; end - at >= BLOCK_SIZE; at += BLOCK_SIZE) {
        byte_block block = block_at(at);
        int stop = block_first((block == '"') | (block == '\\') | (block < ' '));
        if (stop < BLOCK_SIZE)
            return at + stop;
    }
    while (at < end && (signed char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

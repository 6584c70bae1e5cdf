/*
 * UTF-8. JavaScript strings may hold half a surrogate pair; these functions read and write one as
 * three bytes (WTF-8), so that it survives until it is written as a JSON escape.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"

#define UTF8_REPLACEMENT 0xFFFDu
#define UTF8_MAX_SIZE 4

/* Reads the code point that starts `text`. Returns its size in bytes, or 0 if it is malformed. */
size_t utf8_decode(struct span text, uint32_t *code_point);
/* Returns how many bytes it wrote. */
size_t utf8_encode(uint32_t code_point, char bytes[static UTF8_MAX_SIZE]);
void utf8_append(struct buf *out, uint32_t code_point);

/* Without the byte order mark that Windows programs put at the start of a file or a stream. */
struct span utf8_without_bom(struct span text);

/* The longest start of `text` that has at most `size` bytes and splits no character. */
struct span utf8_prefix(struct span text, size_t size);
size_t utf8_count(struct span text);

/* Appends text that is safe on a terminal: controls and invisible characters become \u escapes. */
void utf8_append_visible(struct buf *out, struct span text);

static inline bool utf8_is_surrogate(uint32_t code_point)
{
    return code_point >= 0xD800 && code_point <= 0xDFFF;
}

/*
 * A growable byte buffer; `{0}` is an empty one. A failed allocation is sticky: later appends do
 * nothing, so a writer checks `failed` once, at the end. The bytes are always followed by a NUL.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

#include "base/attributes.h"
#include "base/span.h"

struct buf {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

/* `AUTO_BUF struct buf text = {0};` is freed when its scope ends. */
#define AUTO_BUF __attribute__((cleanup(buf_free)))

void buf_free(struct buf *buf);

/* Makes room for `extra` bytes and returns where they go, or NULL. Follow with buf_commit. */
char *buf_reserve(struct buf *buf, size_t extra);
void buf_commit(struct buf *buf, size_t written);

void buf_append(struct buf *buf, struct span bytes);
void buf_append_bytes(struct buf *buf, const void *bytes, size_t size);
void buf_append_text(struct buf *buf, const char *text);
void buf_append_char(struct buf *buf, char byte);
/* If `part` has failed, so has `buf`. */
void buf_append_buf(struct buf *buf, const struct buf *part);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* Keeps the first `size` bytes. */
void buf_truncate(struct buf *buf, size_t size);
/* Removes `count` bytes from `offset` on. */
void buf_remove(struct buf *buf, size_t offset, size_t count);

/* Hands the text to the caller to free and empties the buffer. NULL if the buffer had failed. */
char *buf_take(struct buf *buf);

/* Hands the whole buffer to the caller, and leaves an empty one in its place. */
static inline struct buf buf_move(struct buf *buf)
{
    struct buf moved = *buf;
    *buf = (struct buf){0};
    return moved;
}

/* Never NULL. Valid until the buffer changes. */
static inline const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

static inline struct span buf_span(const struct buf *buf)
{
    return (struct span){buf_text(buf), buf->size};
}

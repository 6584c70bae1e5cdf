#include "base/buf.h"

#include <stdint.h>
#include <stdio.h>

enum {
    FIRST_CAPACITY = 128
};

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

static bool grow(struct buf *buf, size_t extra)
{
    if (extra > SIZE_MAX / 4 - buf->size)
        return false;
    size_t needed = buf->size + extra + 1;
    size_t capacity = buf->capacity ? buf->capacity * 2 : FIRST_CAPACITY;
    if (capacity < needed)
        capacity = needed;
    char *data = realloc(buf->data, capacity);
    if (!data)
        return false;
    data[buf->size] = '\0';
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

char *buf_reserve(struct buf *buf, size_t extra)
{
    if (!buf->failed && extra >= buf->capacity - buf->size)
        buf->failed = !grow(buf, extra);
    return buf->failed ? NULL : buf->data + buf->size;
}

void buf_commit(struct buf *buf, size_t written)
{
    buf->size += written;
    buf->data[buf->size] = '\0';
}

void buf_append_bytes(struct buf *buf, const void *bytes, size_t size)
{
    char *room = size ? buf_reserve(buf, size) : NULL;
    if (!room)
        return;
    memcpy(room, bytes, size);
    buf_commit(buf, size);
}

void buf_append(struct buf *buf, struct span bytes)
{
    buf_append_bytes(buf, bytes.data, bytes.size);
}

void buf_append_text(struct buf *buf, const char *text)
{
    buf_append(buf, span_of(text));
}

void buf_append_char(struct buf *buf, char byte)
{
    char *room = buf_reserve(buf, 1);
    if (!room)
        return;
    *room = byte;
    buf_commit(buf, 1);
}

void buf_append_buf(struct buf *buf, const struct buf *part)
{
    buf_append(buf, buf_span(part));
    buf->failed |= part->failed;
}

void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
{
    /* The first try uses the space that is already free, which is usually enough. */
    for (size_t wanted = 32; buf_reserve(buf, wanted);) {
        size_t room = buf->capacity - buf->size;
        va_list copy;
        va_copy(copy, arguments);
        int size = vsnprintf(buf->data + buf->size, room, format, copy);
        va_end(copy);
        if (size >= 0 && (size_t)size < room) {
            buf->size += (size_t)size;
            return;
        }
        buf->data[buf->size] = '\0';
        buf->failed = size < 0;
        wanted = (size_t)size;
    }
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

void buf_truncate(struct buf *buf, size_t size)
{
    if (size >= buf->size)
        return;
    buf->size = size;
    buf->data[size] = '\0';
}

void buf_remove(struct buf *buf, size_t offset, size_t count)
{
    if (offset >= buf->size || count == 0)
        return;
    if (count > buf->size - offset)
        count = buf->size - offset;
    memmove(buf->data + offset, buf->data + offset + count, buf->size - offset - count);
    buf_truncate(buf, buf->size - count);
}

char *buf_take(struct buf *buf)
{
    char *text = NULL;
    if (buf_reserve(buf, 0)) {
        text = buf->data;
        buf->data = NULL;
    }
    buf_free(buf);
    return text;
}

/* A borrowed run of bytes. It may hold NUL and need not end with one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct span {
    const char *data; /* NULL means absent, which differs from empty */
    size_t size;
};

#define SPAN(literal) ((struct span){"" literal, sizeof(literal) - 1})
#define SPAN_NONE ((struct span){NULL, 0})

/* The two arguments of printf's "%.*s". */
#define SPAN_ARGS(span) (int)(span).size, (span).data ? (span).data : ""

static inline struct span span_of(const char *text)
{
    return (struct span){text, text ? strlen(text) : 0};
}

static inline struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

/* All but the first `count` bytes. */
static inline struct span span_after(struct span span, size_t count)
{
    if (count > span.size)
        count = span.size;
    return count ? (struct span){span.data + count, span.size - count} : span;
}

static inline bool span_starts_with(struct span span, struct span prefix)
{
    return span.size >= prefix.size &&
           (prefix.size == 0 || memcmp(span.data, prefix.data, prefix.size) == 0);
}

static inline bool span_equals(struct span a, struct span b)
{
    return a.size == b.size && span_starts_with(a, b);
}

static inline bool span_is(struct span span, const char *text)
{
    return span_equals(span, span_of(text));
}

/* As span_is, but for the case of ASCII letters. */
static inline bool span_is_caseless(struct span span, const char *text)
{
    return span.size == strlen(text) &&
           (!span.size || strncasecmp(span.data, text, span.size) == 0);
}

static inline bool byte_is_in(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

/* Takes the bytes before the first of `stops`, or all of them, off the front of `*rest`. */
static inline struct span span_take_until(struct span *rest, const char *stops)
{
    struct span taken = {rest->data, 0};
    while (taken.size < rest->size && !byte_is_in(rest->data[taken.size], stops))
        taken.size++;
    *rest = span_after(*rest, taken.size);
    return taken;
}

/* Orders by bytes, as strcmp does. */
static inline int span_compare(struct span a, struct span b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* As span_take_until, but it takes the stop off `*rest` too, as strsep does. */
static inline struct span span_take_field(struct span *rest, const char *stops)
{
    struct span field = span_take_until(rest, stops);
    *rest = span_after(*rest, 1);
    return field;
}

/* Without any of the bytes of `blanks` at either end. */
static inline struct span span_trim(struct span span, const char *blanks)
{
    while (span.size && byte_is_in(span.data[0], blanks))
        span = span_after(span, 1);
    while (span.size && byte_is_in(span.data[span.size - 1], blanks))
        span.size--;
    return span;
}

/* FNV-1a: the same in every release, and no defence against chosen input. */
static inline uint64_t span_hash(struct span span)
{
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t index = 0; index < span.size; index++)
        hash = (hash ^ (unsigned char)span.data[index]) * 0x100000001B3U;
    return hash;
}

/* A NUL-terminated copy for the caller to free, or NULL if memory ran out. */
static inline char *span_dup(struct span span)
{
    char *copy = malloc(span.size + 1);
    if (!copy)
        return NULL;
    if (span.size)
        memcpy(copy, span.data, span.size);
    copy[span.size] = '\0';
    return copy;
}

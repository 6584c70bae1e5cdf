/* What the fuzz targets share. Each defines the entry point, and states its properties. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Begins the function that tries one input. */
#define FUZZ_TARGET(input)                                       \
    static void fuzz_one(struct span input);                     \
    int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) \
    {                                                            \
        fuzz_one((struct span){(const char *)data, size});       \
        return 0;                                                \
    }                                                            \
    static void fuzz_one(struct span input)

#define REQUIRE(property) ((property) ? (void)0 : fuzz_fail(#property, __FILE__, __LINE__))

static inline _Noreturn void fuzz_fail(const char *property, const char *file, int line)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
    abort();
}

/* Takes what `rest` has before the first `separator`. After the last piece, `rest` is absent. */
static inline struct span fuzz_take(struct span *rest, char separator)
{
    const char *end = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
    struct span piece = end ? span_between(rest->data, end) : *rest;
    *rest = end ? span_after(*rest, piece.size + 1) : SPAN_NONE;
    return piece;
}

/* Takes one byte as a small number: '0' is 0, and '/' is the largest. */
static inline uint32_t fuzz_take_number(struct span *rest)
{
    uint32_t number = rest->size ? (uint32_t)(unsigned char)rest->data[0] - '0' : 0;
    *rest = span_after(*rest, 1);
    return number;
}

static inline bool fuzz_is_json(struct span text, unsigned rules)
{
    size_t offset;
    return !scan_find_fault(text, rules, &offset);
}

/* As protocols that end a message with a line need it. */
static inline bool fuzz_is_json_line(struct span text, unsigned rules)
{
    return fuzz_is_json(text, rules) && !memchr(text.data, '\n', text.size);
}

static inline bool fuzz_is_within(struct span part, struct span whole)
{
    return part.data >= whole.data && part.data + part.size <= whole.data + whole.size;
}

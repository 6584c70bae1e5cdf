/* Unsigned LEB128: seven bits to a byte, lowest first, with the top bit set in all but the last. */
#pragma once

#include <stdint.h>

#include "base/span.h"

#define VARINT_MAX_SIZE 10

/* Returns how many bytes it wrote. */
static inline size_t varint_put(char *out, uint64_t number)
{
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        out[size++] = (char)(number | 0x80);
    out[size++] = (char)number;
    return size;
}

/* Takes one off the front of `bytes`. False if they hold no whole one. */
static inline bool varint_take(struct span *bytes, uint64_t *number)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < bytes->size && i < VARINT_MAX_SIZE; i++) {
        unsigned char byte = (unsigned char)bytes->data[i];
        sum |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            *bytes = span_after(*bytes, i + 1);
            *number = sum;
            return true;
        }
    }
    return false;
}

/*
 * Sixteen bytes of text, which one instruction compares at once on any processor that has vectors.
 * A comparison gives a mask: a block whose bytes are -1 where it holds, and 0 elsewhere.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define BLOCK_SIZE 16

typedef signed char byte_block __attribute__((vector_size(BLOCK_SIZE)));
typedef uint64_t block_halves __attribute__((vector_size(BLOCK_SIZE)));

static inline byte_block block_at(const char *at)
{
    byte_block block;
    memcpy(&block, at, sizeof block);
    return block;
}

/* The place of a mask's first match, or BLOCK_SIZE. */
static inline int block_first(byte_block mask)
{
    block_halves halves = (block_halves)mask;
    if (halves[0])
        return __builtin_ctzll(le64toh(halves[0])) / 8;
    return halves[1] ? BLOCK_SIZE / 2 + __builtin_ctzll(le64toh(halves[1])) / 8 : BLOCK_SIZE;
}

/* A mask of the first `count` bytes. */
static inline byte_block block_prefix(int count)
{
    return (byte_block){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} < (signed char)count;
}

/* Whether a mask has an odd number of matches. */
static inline bool block_is_odd(byte_block mask)
{
    block_halves halves = (block_halves)(mask & 1);
    return __builtin_parityll(halves[0] ^ halves[1]);
}

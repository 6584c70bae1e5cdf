/* Splits text into the words that a search compares: at camelCase too, and each cut to its stem. */
#pragma once

#include "base/buf.h"

/* A hash that stands for a stem, a pair of stems, or the start of a word. Never 0. */
typedef uint64_t term;

struct word {
    term stem;
    term start; /* its first letters, which an abbreviation or a misspelling may share; or 0 */
    bool is_stop_word; /* such as "the" or "of" */
};

struct splitter;

/* NULL if memory ran out. */
struct splitter *splitter_new(void);
void splitter_free(struct splitter *splitter);

/* Stores the first `capacity` words of `text`, and returns how many there are. */
size_t splitter_split(struct splitter *splitter, struct span text, struct word *words,
                      size_t capacity);

static inline term term_of_pair(term first, term second)
{
    return (first * 0x9E3779B97F4A7C15U + second) | 1;
}

/* Splits text into the words that a search compares: at camelCase too, and each cut to its stem. */
#pragma once

#include "base/buf.h"

/* A hash that stands for a stem, a pair of stems, or the start of a word. Never 0. */
typedef uint64_t term;

struct word {
    term stem;
    term prefix; /* its first letters, which an abbreviation or a misspelling may share; or 0 */
    bool is_stop_word; /* such as "the" or "of" */
};

struct tokenizer;

/* NULL if memory ran out. */
struct tokenizer *tokenizer_new(void);
void tokenizer_free(struct tokenizer *tokenizer);

/* Stores the first `capacity` words of `text`, and returns how many there are. */
size_t tokenizer_split(struct tokenizer *tokenizer, struct span text, struct word *words,
                       size_t capacity);

static inline term term_of_pair(term first, term second)
{
    return (first * 0x9E3779B97F4A7C15U + second) | 1;
}

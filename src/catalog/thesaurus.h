/* Words that people and APIs use for the same thing. It knows no particular tool or server. */
#pragma once

#include "catalog/words.h"

/* Stores up to `capacity` other terms for a stem or a pair of stems, and returns how many. */
size_t thesaurus_find(term wanted, term *others, size_t capacity);

/*
 * A growable list of strings that it owns, such as a command's arguments; `{0}` is an empty one.
 * As with a buffer, a failed allocation is sticky, so a writer checks `failed` once, at the end.
 */
#pragma once

#include "base/attributes.h"
#include "base/span.h"

struct texts {
    char **items; /* followed by a NULL, once there is an item */
    size_t count;
    size_t capacity;
    bool failed;
};

#define AUTO_TEXTS __attribute__((cleanup(texts_free)))

void texts_free(struct texts *texts);

/* Adds an allocated string, and takes it. NULL stands for a failed allocation. */
void texts_take(struct texts *texts, char *text);
void texts_add(struct texts *texts, struct span text);
void texts_printf(struct texts *texts, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds a copy of each string before the NULL. */
void texts_add_list(struct texts *texts, const char *const *list);
void texts_add_all(struct texts *texts, const struct texts *more);

#define TEXTS_ADD(texts, ...) texts_add_list(texts, (const char *const[]){__VA_ARGS__, NULL})

bool texts_contain(const struct texts *texts, struct span text);

/* For lists of "NAME=value". Setting replaces an earlier value; an absent span removes it. */
const char *texts_get(const struct texts *texts, struct span name);
void texts_set(struct texts *texts, struct span name, struct span value);

/* Hands over the array, which ends with NULL, and empties the list. NULL if the list had failed. */
char **texts_release(struct texts *texts);
/* The reverse: takes such an array, or NULL, as a list. */
struct texts texts_adopt(char *const *items);
void texts_free_array(char *const *items);

/* Whether `text` is one of the space-separated `words`. */
bool is_one_of(struct span text, const char *words);

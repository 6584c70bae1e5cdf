/* Reads a JSON object into a struct, by a table. A misspelt key or a wrong type is named. */
#pragma once

#include "base/scan.h"
#include "base/texts.h"

enum field_kind {
    FIELD_TEXT,    /* char *: a string without NUL */
    FIELD_BYTES,   /* struct buf: any string */
    FIELD_BOOLEAN, /* bool */
    FIELD_NUMBER,  /* int64_t: not negative; a fraction is dropped */
    FIELD_TEXTS,   /* struct texts: an array of strings */
    FIELD_PAIRS,   /* struct texts: an object of strings, as name, value, name, value... */
    FIELD_JSON,    /* struct span: anything, borrowed from the object */
};

/* A table ends with `{0}`. */
struct field { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order of a row */
    const char *key;
    enum field_kind kind;
    size_t offset;
    bool required;
};

/*
 * `object` is valid JSON. What is absent or null keeps its present value, and so may the object
 * itself be. Failures are ERROR_INVALID. Call fields_free afterwards, whatever the outcome.
 */
MUST_USE bool fields_read(struct span object, const struct field *fields, void *target,
                          struct error *error);
void fields_free(const struct field *fields, void *target);

/* Fails, and names the quoted `key` and the nearest of `keys`, or else all of them. */
bool fields_refuse_key(struct span key, const char *const *keys, struct error *error);

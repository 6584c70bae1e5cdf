/*
 * Reads the members of a JSON object into C variables, in one pass, by a table that reads like the
 * object's schema:
 *
 *     MEMBERS_READ(json, MEMBERS_STRICT, error,
 *                  MEMBER("name", &pool->name, .required = true),
 *                  MEMBER("size", &pool->size, .min = 1, .max = 64),
 *                  MEMBER("mode", &pool->mode, .names = NAMES("destroy", "reset")),
 *                  MEMBER_OBJECT("limits", MEMBER("cpuMs", &pool->cpu_ms)))
 *
 * The C type of the variable decides what the member must be:
 *
 *     bool                           true or false
 *     int, unsigned, int64_t, size_t a whole number; or, with `names`, one of them, as its index
 *     double                         a number
 *     char *                         a string without NUL, allocated
 *     struct buf                     any string
 *     struct texts, char *const *    an array of strings without NUL, allocated
 *     struct span                    any value, as JSON, borrowed from the object
 *
 * A member that is absent or null leaves its variable as it is, which is how defaults are given.
 * Otherwise the old content is freed, so the default of a string or a list must not be static.
 */
#pragma once

#include "base/scan.h"
#include "base/texts.h"

/* The largest whole number that JavaScript holds exactly. */
#define MEMBER_MAX INT64_C(9007199254740991)

enum member_type {
    MEMBER_TYPE_BOOL,
    MEMBER_TYPE_INT,
    MEMBER_TYPE_INT64,
    MEMBER_TYPE_DOUBLE,
    MEMBER_TYPE_TEXT,
    MEMBER_TYPE_BUF,
    MEMBER_TYPE_TEXTS,
    MEMBER_TYPE_TEXT_ARRAY,
    MEMBER_TYPE_SPAN,
    MEMBER_TYPE_OBJECT,
};

/* One row. A table has at most 64, and ends with `{0}`. */
struct member {
    const char *key;
    void *variable; /* or NULL, for the field at `offset` of the caller's struct */
    size_t offset;
    const struct member *rows; /* of a nested object */
    const char *const *names;  /* of an enum's values, in order, then NULL */
    int64_t min, max;          /* of a number. A `max` of 0 stands for the type's, or MEMBER_MAX */
    enum member_type type;
    enum scan_kind kind; /* the only kind that a span accepts, if one is given */
    bool required;
    bool not_empty;  /* a string, or each string of a list, must not be "" */
    bool truncates;  /* an integer accepts a fraction, and drops it */
    bool pairs;      /* a list is read from an object of strings, as name, value, name, value... */
    bool as_json;    /* a `char *` or a buffer takes any value, as a copy of its JSON */
    bool keeps_null; /* a span takes null as a value like any other */
};

/* clang-format off */
#define MEMBER_TYPE_OF(pointer) _Generic((pointer),                    \
    bool *: MEMBER_TYPE_BOOL,                                          \
    int *: MEMBER_TYPE_INT, unsigned *: MEMBER_TYPE_INT,               \
    int64_t *: MEMBER_TYPE_INT64, uint64_t *: MEMBER_TYPE_INT64,       \
    double *: MEMBER_TYPE_DOUBLE,                                      \
    char **: MEMBER_TYPE_TEXT,                                         \
    struct buf *: MEMBER_TYPE_BUF,                                     \
    struct texts *: MEMBER_TYPE_TEXTS,                                 \
    char *const **: MEMBER_TYPE_TEXT_ARRAY,                            \
    struct span *: MEMBER_TYPE_SPAN)

/* A row that fills the variable at `pointer`. Options of `struct member` may follow. */
#define MEMBER(name, pointer, ...) \
    {.key = (name), .type = MEMBER_TYPE_OF(pointer), .variable = (void *)(pointer), __VA_ARGS__}
/* A row of a static table, which fills a field of the struct that members_read is given. */
#define MEMBER_OF(record, name, field, ...)                            \
    {.key = (name), .type = MEMBER_TYPE_OF(&((record *)0)->field),     \
     .offset = offsetof(record, field), __VA_ARGS__}
/* A row for a nested object, followed by that object's rows. */
#define MEMBER_OBJECT(name, ...) \
    {.key = (name), .type = MEMBER_TYPE_OBJECT, .rows = MEMBERS(__VA_ARGS__)}

#define MEMBERS(...) ((const struct member[]){__VA_ARGS__, {0}})
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
/* clang-format on */

enum members_rule {
    MEMBERS_STRICT,  /* for our own formats: an unknown or repeated key is an error */
    MEMBERS_LENIENT, /* for others' formats: both are skipped, so the first of a key counts */
    MEMBERS_LAST,    /* as lenient, but the last of a key counts, as it does for JSON.parse */
    MEMBERS_VALID,   /* as lenient, and a member that does not fit its row is skipped too */
};

/*
 * `object` is valid JSON; absent or null counts as `{}`. `record` is NULL unless the table has
 * MEMBER_OF rows. A failure is an ERROR_INVALID that names the key after the keys of the objects
 * around it, and never quotes a value. What was read before a failure is still the caller's to
 * free.
 */
MUST_USE bool members_read(struct span object, const struct member *rows, void *record,
                           enum members_rule rule, struct error *error);
#define MEMBERS_READ(object, rule, error, ...) \
    members_read(object, MEMBERS(__VA_ARGS__), NULL, rule, error)

/* Reads by MEMBERS_VALID, for a caller with no use for an error. */
void members_pick(struct span object, const struct member *rows, void *record);
#define MEMBERS_PICK(object, ...) members_pick(object, MEMBERS(__VA_ARGS__), NULL)

/* Frees and empties every string and list that the table fills. */
void members_free(const struct member *rows, void *record);

/* As a strict read would, for an object that other code reads. `keys` ends with NULL. */
MUST_USE bool members_check_keys(struct span object, const char *const *keys, struct error *error);

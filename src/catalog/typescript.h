/*
 * JSON Schema to TypeScript. Whatever the schema, the type compiles, and the work grows no faster
 * than the schema's size: what cannot be said within those bounds is `unknown`.
 */
#pragma once

#include "catalog/aliases.h"

/* The namespace that the aliases are declared in. */
#define ALIAS_HOME "sdk"

struct typescript_options {
    size_t comment_bytes;    /* the most for each property; with 0, a type takes one line */
    size_t budget;           /* the most bytes of the schema that may be read, over and over */
    size_t enum_bytes;       /* a longer list of values gives way to their type */
    unsigned depth;          /* objects nested deeper lose their members */
    unsigned level;          /* of indentation, for the line that the type starts on */
    struct aliases *aliases; /* takes what `$ref` points to; if NULL, that is `unknown` */
    struct buf *warning;     /* if empty, gets a sentence on the first fault in the schema */
};

void typescript_append(struct buf *out, struct span schema,
                       const struct typescript_options *options);

/* What the two files behind typescript.h share. */
#pragma once

#include "catalog/schema.h"
#include "catalog/type_expression.h"
#include "catalog/typescript.h"

#define MAX_REFS 512

struct reference {
    struct span ref;
    struct schema_target target;
    struct alias *alias; /* NULL if it leads nowhere */
};

struct writer {
    const struct typescript_options *options;
    struct schema_document document;
    struct reference references[MAX_REFS];
    size_t reference_count;
};

struct place {
    unsigned level, depth, nesting;
    bool in_alias;
    bool exposed; /* within an alias and outside any object or array, where a cycle is an error */
};

/* These append a type, and return its form. */
enum form writer_type(struct writer *writer, struct buf *out, struct span json, struct place place);
/* For an item, a branch or a map's values, which have no line of their own: with its comment. */
enum form writer_commented_type(struct writer *writer, struct buf *out, struct span json,
                                struct place place);
enum form writer_array(struct writer *writer, struct buf *out, const struct schema *schema,
                       struct place place);
enum form writer_object(struct writer *writer, struct buf *out, const struct schema *schema,
                        struct place place);

/* Appends the JSDoc of a schema, if it has any and the options ask for it. */
void writer_comment(struct writer *writer, struct buf *out, struct span json, unsigned level);

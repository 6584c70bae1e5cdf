/* Reading a JSON Schema that may be hostile: its keywords, and where its references lead. */
#pragma once

#include "base/buf.h"

/* The keywords that bear on a type or its comment. Each is JSON, or absent. */
struct schema {
    struct span type, ref, constant, enum_values, any_of, one_of, all_of, negated, nullable;
    struct span instance_of;
    struct span properties, required, additional_properties, pattern_properties;
    struct span items, prefix_items, additional_items, min_items, max_items;
    struct span description, title, default_value, format, deprecated;
    struct span minimum, maximum, exclusive_minimum, exclusive_maximum, multiple_of;
    struct span min_length, max_length, pattern, unique_items, min_properties, max_properties;
};

/* Anything but an object has no keywords. */
struct schema schema_read(struct span json);

/* Whether `type` is, or lists, that name. */
bool schema_has_type(const struct schema *schema, const char *name);

/* One whole schema, with a budget that keeps the work on it in proportion to its size. */
struct schema_document {
    struct span root;
    size_t budget; /* bytes that may yet be read */
};

/* The root is absent if the JSON is too large, or repeats a key. */
struct schema_document schema_open(struct span json, size_t most_budget);
/* False once the budget is spent. */
bool schema_spend(struct schema_document *document, size_t bytes);

/* Appends a pointer's text up to its next slash, unescaped, and returns where it stopped. */
const char *schema_take_step(const char *at, struct buf *step);

/* Where a reference leads. */
struct schema_target {
    struct span json;  /* absent if it leads nowhere */
    struct span scope; /* the part of the document in which that reference has this meaning */
};

/*
 * `ref` is a JSON string within the document. If it leads nowhere from the root, it is followed
 * from the innermost schema around it that has its target: servers paste whole schemas, with their
 * `$defs`, into a property. Puts the last step in `name`, unless that is NULL.
 */
struct schema_target schema_resolve(struct schema_document *document, struct span ref,
                                    struct buf *name);

static inline bool schema_encloses(struct span outer, struct span part)
{
    return part.data >= outer.data && part.data < outer.data + outer.size;
}

/*
 * A hash that is equal for two schemas, even of different documents, if they and all that they
 * refer to are equal.
 */
uint64_t schema_fingerprint(struct schema_document *document, struct span part);

/* The shape of JSON values: field names and types, and never a value or a key that is data. */
#pragma once

#include "base/buf.h"
#include "catalog/keys.h"

/*
 * Appends a JSON Schema for both `value` and all that `known` stands for. `known` is an earlier
 * result of this function, or absent. Both must be valid JSON. Returns false if the value, or its
 * rows, are records of another kind than the known ones: each has fields that the other lacks.
 */
bool shape_widen(struct buf *schema, struct span known, struct span value,
                 const struct key_clues *clues);

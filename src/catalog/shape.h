/* The shape of JSON values: field names and types, and never a value or a key that is data. */
#pragma once

#include "base/buf.h"

/*
 * Appends a JSON Schema for both `value` and all that `known` stands for. `known` is an earlier
 * result of this function, or absent. `request` is the JSON that `value` answers: keys that merely
 * echo it are data. All three must be valid.
 */
void shape_widen(struct buf *schema, struct span known, struct span value, struct span request);

/* What a worker's JSON would cost another to read. Unpacked, it can be a hundred times its size. */
#pragma once

#include "base/error.h"
#include "base/span.h"

/* Checks the JSON, and gives an estimate from above of the memory that reading all this takes. */
MUST_USE bool weight_of(struct span json, struct span bytes, size_t *weight, struct error *error);

/* A value's shape in one line, so that a model can work on a value that it was not shown whole. */
#pragma once

#include "base/buf.h"

/* Such as `{rows: Array(500) of {id: number}, note: string}`. `json` must be valid. */
void value_shape_append(struct buf *out, struct span json);

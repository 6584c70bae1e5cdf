/* Makes plain JSON of an argument that has structured-clone tags (docs/values.md). */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/*
 * Appends what JSON.stringify would, but for bytes, which untag_bytes can read. A value that has no
 * such form, as a Map has not, is an ERROR_INVALID.
 */
MUST_USE bool untag(struct span tagged, struct buf *json, struct error *error);
/* Appends the bytes that a value of untag's output stands for. False for any other value. */
bool untag_bytes(struct span json, struct buf *bytes);

/* Makes a value fit a model's context. Lengths count as JavaScript's do, in UTF-16 code units. */
#pragma once

#include "base/buf.h"

/* The least room that the functions below may be given. */
#define CUT_LEAST_ROOM 128

/* The length of `text`, or `most + 1` if it is longer than `most`. */
size_t cut_length(struct span text, size_t most);

/* Each of these appends at most `room` characters, marks what it left out, and says if it did. */

bool cut_text(struct buf *out, struct span text, size_t room);
/* Keeps valid JSON of the same shape. `json` must be valid and compact. */
bool cut_json(struct buf *out, struct span json, size_t room);

/* Standard, padded base64. */
#pragma once

#include "base/buf.h"

void base64_append(struct buf *out, struct span bytes);
/* Appends the bytes that `text` stands for. False if it is malformed. */
MUST_USE bool base64_append_decoded(struct buf *out, struct span text);

/* Unpredictable bytes, from the kernel. */
#pragma once

#include "base/error.h"

MUST_USE bool random_fill(void *bytes, size_t size, struct error *error);
/* Fills `text` with `size - 1` random hex digits and a NUL. */
MUST_USE bool random_hex(char *text, size_t size, struct error *error);

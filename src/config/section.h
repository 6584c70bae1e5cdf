/*
 * Checks for the readers of hutch's own config sections. A failure is an ERROR_INVALID that names
 * the key and never quotes a value; the caller adds the section's name with error_wrap.
 */
#pragma once

#include "base/error.h"
#include "base/texts.h"

/* Refuses all but an object whose keys are among `keys`, which ends with NULL. Absent is fine. */
MUST_USE bool section_check_keys(struct span object, const char *const *keys, struct error *error);

/* Each of these reads one member, and leaves its output alone if that is absent or null. */
MUST_USE bool section_count(struct span object, const char *key, size_t least, size_t most,
                            size_t *value, struct error *error);
/* A string that is not empty, for the caller to free. */
MUST_USE bool section_text(struct span object, const char *key, char **value, struct error *error);
/* Adds the items of a list of such strings. */
MUST_USE bool section_texts(struct span object, const char *key, struct texts *values,
                            struct error *error);

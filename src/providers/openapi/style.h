/* Writes a parameter's value as text, by its `style` and `explode`. */
#pragma once

#include "providers/openapi/api.h"

/* A name is repeated for each item, so a short argument could otherwise make a vast request. */
#define STYLE_MAX_BYTES (64 * MIB)

/*
 * Appends the value, and its name if the style has names; an empty list or object appends nothing.
 * Except in a header, every character that could end the value is percent-encoded. Past
 * STYLE_MAX_BYTES, `out` fails.
 */
void style_append(struct buf *out, const struct parameter *parameter, struct span json);
/* Appends `text` with all but its unreserved characters percent-encoded. */
void style_append_encoded(struct buf *out, struct span text);
/* As style_append_encoded, but the characters of `kept` stay as they are too. */
void style_append_keeping(struct buf *out, struct span text, const char *kept);
/* Appends a string's text, nothing for null, and the JSON of any other value. */
void style_append_text(struct buf *out, struct span json);

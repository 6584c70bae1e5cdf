/*
 * Writes compact JSON into a buffer. The caller appends the brackets; a field or item adds the
 * comma before it unless the buffer ends with an opening bracket.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* Always valid UTF-8: half a surrogate pair is escaped, and a malformed byte becomes U+FFFD. */
void emit_string(struct buf *out, struct span text);
void emit_integer(struct buf *out, int64_t integer);
/* To three decimals, as befits milliseconds. */
void emit_decimal(struct buf *out, double number);

/* Starts an array's item, or an object's member; the caller appends the value. */
void emit_item(struct buf *out);
void emit_key(struct buf *out, const char *key);
/* A whole item. */
void emit_text_item(struct buf *out, const char *text);

/* Whole members. A NULL text or an absent span leaves the member out. */
void emit_text_field(struct buf *out, const char *key, const char *text);
void emit_string_field(struct buf *out, const char *key, struct span text);
/* An array of the strings before the NULL. A NULL list is an empty array. */
void emit_texts_field(struct buf *out, const char *key, char *const *texts);
/* `json` must be valid, and is copied as it is. */
void emit_json_field(struct buf *out, const char *key, struct span json);
void emit_integer_field(struct buf *out, const char *key, int64_t integer);
void emit_decimal_field(struct buf *out, const char *key, double number);
void emit_boolean_field(struct buf *out, const char *key, bool boolean);
/* Leaves the field out unless it is true. */
void emit_flag_field(struct buf *out, const char *key, bool flag);
/* In ISO 8601, from milliseconds since 1970. */
void emit_time_field(struct buf *out, const char *key, int64_t epoch_ms);

/* JSON files as people write them: with comments and trailing commas. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/*
 * Fills the empty `json` with `text`, in which comments and trailing commas have become spaces: so
 * it is valid JSON, with each value at its old offset. A syntax error is an ERROR_INVALID with the
 * line and column; it quotes nothing, as the file may hold secrets.
 */
MUST_USE bool jsonc_parse(struct span text, struct buf *json, struct error *error);
/* Parses a file like jsonc_parse, and appends its JSON without whitespace. No such file is an
 * ERROR_MISSING. */
MUST_USE bool jsonc_read(const char *path, struct buf *json, struct error *error);

/* The size of the comment that starts `rest`; 0 if there is none, or if it is never closed. */
size_t jsonc_comment_size(struct span rest);

/* A member as JSON.parse finds it: the last with that key. Absent if there is none, or a null. */
struct span jsonc_member(struct span object, const char *key);
/* jsonc_member for a path of keys, such as "mcp.servers". The path "" gives the object itself. */
struct span jsonc_find(struct span object, const char *path);
/* Whether a key is a comment, such as "//" or "_note": people write those where JSON is strict. */
bool jsonc_is_comment_key(const char *key);

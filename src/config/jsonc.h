/* JSON files as people save them: any usual encoding, with comments and trailing commas. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/*
 * Fills the empty `json` with the file's one value as valid JSON, for base/scan.h. A syntax error
 * is an ERROR_INVALID with the path, line and column; it quotes nothing, as the file may hold
 * secrets. No such file is an ERROR_MISSING.
 */
MUST_USE bool jsonc_read(const char *path, struct buf *json, struct error *error);

/* A member as JSON.parse finds it: the last with that key. Absent if there is none, or it is null.
 */
struct span jsonc_member(struct span object, const char *key);

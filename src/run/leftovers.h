/*
 * What a program left behind when it ended, as its worker reports it: a JSON object with
 *
 *     "dropped": ["a timer of 50 ms, which had not fired", ...]
 *     "unread": [{"fn": "files.read", "content": [an MCP content block, ...]}, ...]
 *
 * Either may be absent. Both go into the run result under the same names.
 */
#pragma once

#include "base/buf.h"

/* Whether valid JSON has that form. What a block holds is not checked. */
bool leftovers_are_well_formed(struct span json);
/* Appends each dropped item as text, between `before` and `after`. */
void leftovers_list_dropped(struct buf *out, struct span json, const char *before,
                            const char *after);

/* The content blocks of a tool's result, and copies of what passes through a gateway. */
#pragma once

#include "base/buf.h"

/* The JSON string in a text block; absent for any other block. */
struct span mcp_text_block_text(struct span block);
/* The same, or else the JSON string in an embedded resource that holds text. */
struct span mcp_block_text(struct span block);

/* Appends the object's members, on one line, but for the keys in `except`, which ends with NULL. */
void mcp_copy_members(struct buf *out, struct span object, const char *const *except);
/* Appends a server's result, without the members that only concern its connection to hutch. */
void mcp_copy_result(struct buf *out, struct span result);

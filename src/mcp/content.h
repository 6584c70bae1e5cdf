/* The content blocks of a tool's result. */
#pragma once

#include "base/span.h"

/* The JSON string in a text block; absent for any other block. */
struct span mcp_text_block_text(struct span block);
/* The same, or else the JSON string in an embedded resource that holds text. */
struct span mcp_block_text(struct span block);

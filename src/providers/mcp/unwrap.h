/* From the result of `tools/call` to the data that a guest gets. */
#pragma once

#include "base/buf.h"

/* Members of a result, each JSON or absent. */
struct tool_result {
    struct span content, structured, input_requests, request_state;
    bool is_error, needs_input;
};

/* Reads a valid object, in one pass. */
struct tool_result tool_result_read(struct span json);

/*
 * The data, as JSON on one line: a part of the result, or else of `storage`. Absent if the content
 * is not a list, or if memory ran out, which `storage` then says.
 */
struct span tool_result_data(const struct tool_result *result, struct buf *storage);
/* Appends the texts of its text blocks, one to a line. */
void tool_result_text(const struct tool_result *result, struct buf *text);

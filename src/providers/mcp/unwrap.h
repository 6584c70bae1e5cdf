/* From the result of `tools/call` to the data that a guest gets. */
#pragma once

#include "base/buf.h"

/* Members of a result, each JSON or absent. */
struct tool_result {
    struct span type, content, structured, input_requests, request_state;
    bool is_error;
    bool is_complete, needs_input; /* neither, if hutch does not know its `resultType` */
};

/* Reads a valid object, in one pass. */
struct tool_result tool_result_read(struct span json);

/*
 * The data, as JSON on one line: a part of the result, or else of `storage`. Absent if the content
 * is not a list, or if memory ran out, which `storage` then says.
 */
struct span tool_result_data(const struct tool_result *result, struct buf *storage);
/* Appends the texts of its text blocks and embedded resources, one to a line. */
void tool_result_text(const struct tool_result *result, struct buf *text);
/*
 * Fills the empty `out` with the guest's `$content`: a JSON array of the blocks that its data, or
 * the text of its error, leaves out. Mostly there are none, and `out` stays empty. A block for
 * which there is no `room` is replaced by a text that says so.
 */
void tool_result_extras(const struct tool_result *result, size_t room, struct buf *out);

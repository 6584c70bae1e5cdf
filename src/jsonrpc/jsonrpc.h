/* JSON-RPC 2.0 messages, read in place as spans and written into a buffer. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

enum jsonrpc_code {
    JSONRPC_PARSE_ERROR = -32700,
    JSONRPC_INVALID_REQUEST = -32600,
    JSONRPC_METHOD_NOT_FOUND = -32601,
    JSONRPC_INVALID_PARAMS = -32602,
    JSONRPC_INTERNAL_ERROR = -32603,
};

enum jsonrpc_kind {
    JSONRPC_REQUEST,
    JSONRPC_NOTIFICATION,
    JSONRPC_RESULT,
    JSONRPC_ERROR,
};

/* Each span is a JSON value within the text that was read, or absent. */
struct jsonrpc_message {
    enum jsonrpc_kind kind;
    struct span id;     /* a string or a number */
    struct span method; /* a string: compare it with scan_is */
    struct span params; /* an object or an array */
    struct span result;
    struct span error;
};

/*
 * Validates `text` by the scan_rule bits in `rules`, and reads one message from it. Returns 0, or
 * the jsonrpc_code to refuse it with; `message->id` is then still set, if there is one.
 */
MUST_USE int jsonrpc_parse(struct span text, unsigned rules, struct jsonrpc_message *message,
                           struct error *error);
/* Reads JSON that is known to be valid, such as an item of a batch, in one pass. */
MUST_USE bool jsonrpc_read(struct span json, struct jsonrpc_message *message, struct error *error);
/* Finds what it can of the id and the method in text that is broken or cut short. */
struct jsonrpc_message jsonrpc_salvage(struct span text);

/* The code in the "error" member of a reply; 0 if it has none. */
int64_t jsonrpc_error_code(struct span error);

/* These write a message up to its params or result. Append that value, then call jsonrpc_end. */
void jsonrpc_begin_request(struct buf *out, int64_t id, const char *method);
void jsonrpc_begin_notification(struct buf *out, const char *method);
void jsonrpc_begin_result(struct buf *out, struct span id);
void jsonrpc_end(struct buf *out);

/* A whole notification. `members` are those of its params, as JSON without the braces. */
void jsonrpc_write_notification(struct buf *out, const char *method, const struct buf *members);
/* A whole error reply. An absent `id` is written as null; `data` is JSON, or absent. */
void jsonrpc_write_error(struct buf *out, struct span id, int code, const char *message,
                         struct span data);

/*
 * Converts a document in another format to JSON. The parsers are libraries that run in a confined
 * worker, so the supervisor parses nothing but JSON. guest/formats/ lists the formats.
 */
#pragma once

#include "run/run.h"

/* `json` is borrowed. It is absent on failure, when `error` says why, and else `error` is NULL. */
typedef void convert_handler(void *owner, struct span json, const struct error *error);

/*
 * Starts the conversion on the context's pool. `done` is called once, from the loop, also after
 * run_abort. Text that does not parse is an ERROR_INVALID with its place, and none of its content.
 */
struct run *convert_start(const struct run_context *context, const char *format, struct span text,
                          convert_handler *done, void *owner, struct error *error);

/* The same for a command with no loop: it blocks, and appends the JSON. */
MUST_USE bool convert_now(const char *format, struct span text, struct buf *json,
                          struct error *error);

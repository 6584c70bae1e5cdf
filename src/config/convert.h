/*
 * Converts a document in another format to JSON. The parsers are libraries that run in a confined
 * worker, so the supervisor parses nothing but JSON. guest/formats/ lists the formats.
 */
#pragma once

#include <stdatomic.h>

#include "base/buf.h"
#include "base/error.h"

/*
 * Appends the JSON. It blocks, with a loop and a worker of its own, until it is done or another
 * thread sets `cancelled`, which may be NULL. Text that does not parse is an ERROR_INVALID with its
 * place, and none of its content.
 */
MUST_USE bool convert_now(const char *format, struct span text, const atomic_bool *cancelled,
                          struct buf *json, struct error *error);

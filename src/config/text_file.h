/* Text files as editors and shells save them: UTF-8 or UTF-16, with or without a byte order mark.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Appends the file's text as UTF-8, with LF for every line ending. The error names the file. */
MUST_USE bool text_file_read(const char *path, struct buf *text, struct error *error);

/* Text files as editors save them: UTF-8, perhaps with a byte order mark, and any line ending. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/*
 * Appends the file's text, with LF for every line ending. A file in another encoding is an
 * ERROR_INVALID. Each error names the file.
 */
MUST_USE bool text_file_read(const char *path, struct buf *text, struct error *error);

/*
 * Replaces the file, or the one that a link at `path` leads to, in one step. An existing file keeps
 * its CRLF line endings, and its owner, group and mode as far as this user may set them. A new one
 * is the owner's alone.
 */
MUST_USE bool text_file_write(const char *path, struct span text, struct error *error);

/* The number of the line that `offset` is in, from 1. */
size_t text_line_at(struct span text, size_t offset);

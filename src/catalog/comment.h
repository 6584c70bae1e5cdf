/* Comments made from a server's text, which must not be able to end the comment. */
#pragma once

#include "base/buf.h"

/*
 * Appends `text` with its spaces collapsed and its invisible characters shown, cut to about `limit`
 * bytes. With `keep_lines`, one newline stands for each run of space that had any.
 */
void comment_append_tidy(struct buf *out, struct span text, size_t limit, bool keep_lines);

/* Fills an empty `comment` with a schema's tidy description, and tags such as `@minimum`. */
void comment_append_schema(struct buf *comment, struct span json, size_t limit, bool keep_lines);

/* Appends tidy text as a JSDoc block on lines of its own. Empty text gives none. */
void comment_append_block(struct buf *out, struct span tidy, unsigned level);

/* Appends one line of tidy text as a JSDoc comment and a space. Empty text gives none. */
void comment_append_inline(struct buf *out, struct span tidy);

/* Starts a line at that level of indentation. */
void comment_indent(struct buf *out, unsigned level);

/* Up to the end of the first sentence or paragraph. */
struct span comment_first_sentence(struct span text);

/* The end of a stream of output, kept in bounded memory. */
#pragma once

#include "base/buf.h"

struct tail {
    size_t max_bytes; /* set by the owner; the rest starts as zero */
    struct buf kept;
    size_t total_bytes, newlines;
};

struct excerpt {
    struct span text; /* borrowed from the tail */
    bool cut;
    size_t total_lines, first_line; /* lines count from 1 */
    bool partial_line;              /* it starts inside a line, though never inside a character */
};

void tail_append(struct tail *tail, struct span bytes);
/* The last whole lines that fit both limits, or else the end of the last line. */
struct excerpt tail_excerpt(const struct tail *tail, size_t max_lines);
/* The text of that excerpt without its final newline, for an error's message. */
struct span tail_last_lines(const struct tail *tail, size_t max_lines);

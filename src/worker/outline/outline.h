/*
 * Parses the outermost statements of a program, which is all that its shape depends on, in a
 * fraction of the time that loading a full parser would take. It does not look for errors: the
 * engine compiles the program afterwards.
 */
#pragma once

#include "base/span.h"

/* guest/language/parts.ts has the same numbers, and says what each one spans. */
enum part_kind {
    PART_STATEMENT,
    PART_BLOCK,
    PART_EXPRESSION,
    PART_FUNCTION_EXPRESSION,
    PART_FUNCTION_DECLARATION,
    PART_IMPORT,
    PART_EXPORT,
    PART_DEFAULT_EXPORT,
    PART_NOT_PLAIN,
};

typedef void part_handler(void *owner, enum part_kind kind, struct span text);

/* A NUL must follow `source`. False if it takes a full parser; the parts so far are then invalid.
 */
bool outline_parse(struct span source, part_handler *on_part, void *owner);

/* Puts types together as text, with just the parentheses that they need. */
#pragma once

#include "base/buf.h"

/* How tightly a type's text binds, loosest first. */
enum form {
    FORM_UNKNOWN,
    FORM_UNION,
    FORM_INTERSECTION,
    FORM_ATOM,
};

/* A union or an intersection that is being built. */
struct type_expression {
    enum form kind, form;
    struct buf text;
    size_t count;
    bool has_unknown;
};

/* These append a type, and return its form. */
enum form form_atom(struct buf *out, const char *text);
enum form form_unknown(struct buf *out);

void type_expression_add(struct type_expression *expression, const struct buf *part,
                         enum form form);
/* Appends the whole type, frees the expression, and returns its form. */
enum form type_expression_finish(struct type_expression *expression, struct buf *out);

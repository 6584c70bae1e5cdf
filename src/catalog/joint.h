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

/* A union or an intersection in the making. */
struct joint {
    enum form kind, form;
    struct buf text;
    size_t count;
    bool has_unknown;
};

/* These append a type, and return its form. */
enum form form_atom(struct buf *out, const char *text);
enum form form_unknown(struct buf *out);

void joint_add(struct joint *joint, const struct buf *part, enum form form);
/* Appends the whole, and frees the joint. */
enum form joint_finish(struct joint *joint, struct buf *out);

/* Turns the names of tools and namespaces into identifiers, by the rules of docs/catalog.md. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define NAME_MAX_BYTES 512

enum tool_naming {
    NAMING_FLAT,   /* any text becomes one identifier, as for MCP tools */
    NAMING_PATHS,  /* the same, but a slash becomes `_`, as for the operations of an API */
    NAMING_DOTTED, /* dots split the name into a path, as for host functions */
};

/* Whether `name` can follow a dot, as a reserved word can. */
bool name_is_member(struct span name);
/* Whether `name` is a word that a variable should not have. */
bool name_is_reserved(struct span name);

/* Appends the identifier that `name` gets if it clashes with no other. */
void name_append_identifier(struct buf *out, struct span name, enum tool_naming naming);

/*
 * Gives each of `count` different names an identifier of its own, for the caller to free, whatever
 * their order. On failure, which means that memory ran out, every `idents[i]` is NULL.
 */
MUST_USE bool names_assign(const char *const *names, size_t count, enum tool_naming naming,
                           char **idents, struct error *error);

/* Takes what `path` has before its first dot. After the last segment, `path` is absent. */
struct span name_take_segment(struct span *path);
/* Refuses a host function's name, such as `orders.list`, that cannot be a path under `sdk`. */
MUST_USE bool name_check_dotted(struct span name, struct error *error);

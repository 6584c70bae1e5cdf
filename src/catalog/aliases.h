/* The named types of one set of declarations. Tools that repeat a definition share its name. */
#pragma once

#include "base/buf.h"

enum alias_state {
    ALIAS_NAMED,
    ALIAS_BEING_WRITTEN,
    ALIAS_WRITTEN,
};

struct alias {
    struct alias *next;
    uint64_t fingerprint;
    enum alias_state state;
    char name[];
};

/* `{0}` is an empty set. */
struct aliases {
    struct alias *first;
    size_t count;
    struct buf text; /* a `type` statement for each that is written */
};

/* The alias with that fingerprint, or a new one named after `hint`. NULL if there is no room. */
struct alias *aliases_get(struct aliases *aliases, uint64_t fingerprint, struct span hint);
void aliases_free(struct aliases *aliases);

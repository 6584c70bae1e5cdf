/* Finds the servers' entries in a config, wherever its client keeps them. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct entry {
    char *name;
    struct span json; /* borrowed from the config's JSON */
};

struct entries {
    struct entry *items;
    size_t count;
};

#define AUTO_ENTRIES __attribute__((cleanup(entries_free)))

/* In the file's order. Of two with one name the later counts, as it does in the clients. */
MUST_USE bool entries_find(struct span root, struct entries *entries, struct error *error);
void entries_free(struct entries *entries);

bool entry_is_disabled(const struct entry *entry);

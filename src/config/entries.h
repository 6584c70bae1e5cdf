/* Finds the servers' entries in a config, wherever its client keeps them. */
#pragma once

#include "config/dialects.h"

struct config_entry {
    char *name;
    struct buf json; /* with hutch's own keys in place of the client's: see dialect_translate */
    bool is_api;
    bool is_of_project; /* ~/.claude.json has it for the current folder alone */
};

struct entries {
    struct config_entry *items;
    size_t count, capacity;
    const struct dialect *dialect; /* of the last map of servers found; NULL if there is none */
};

#define AUTO_ENTRIES __attribute__((cleanup(entries_free)))

/*
 * In the file's order. Of two with one name the later counts, as it does in the clients.
 * `is_gemini` says that a bare $NAME is a variable in every value.
 */
MUST_USE bool entries_find(struct span root, bool is_gemini, struct entries *entries,
                           struct error *error);
/* Appends the entries of `apis`, as they are. A name that is taken is an ERROR_INVALID. */
MUST_USE bool entries_add_apis(struct span root, struct entries *entries, struct error *error);
void entries_free(struct entries *entries);
/* NULL if there is none by that name. */
struct config_entry *entries_get(const struct entries *entries, const char *name);

/* The part of ~/.claude.json that is about `folder`, or an absent span. */
struct span entries_project_section(struct span root, const char *folder);

/* An intrusive map from ids to entries, for ids that mostly count upwards. `{0}` is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/attributes.h"

struct table_entry {
    struct table_entry *next;
    uint32_t id;
};

struct table {
    struct table_entry **buckets;
    size_t count;
    unsigned bits;
    uint32_t last_id;
    size_t first_in_use; /* no earlier bucket has an entry */
};

/* The entries stay their owners'. */
void table_free(struct table *table);

struct table_entry *table_find(const struct table *table, uint32_t id);
/* Under an id that is not in use. False without memory. */
MUST_USE bool table_put(struct table *table, struct table_entry *entry, uint32_t id);
/* Puts the entry under the next free id, which is never 0 and fits in 31 bits. */
MUST_USE bool table_add(struct table *table, struct table_entry *entry);
/* Removes and returns the entry, or NULL. */
struct table_entry *table_take(struct table *table, uint32_t id);
struct table_entry *table_take_any(struct table *table);

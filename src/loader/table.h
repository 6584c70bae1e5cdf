/* A map from ids to entries that their owners embed. `{0}` is empty, and an empty one holds no
 * memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/attributes.h"

struct table_entry {
    uint32_t id;
};

struct table {
    void *tree; /* of tsearch: it is balanced, so a peer cannot choose ids that make it slow */
    size_t count;
    uint32_t last_id;
};

struct table_entry *table_find(const struct table *table, uint32_t id);
/* Under an id that is not in use. False without memory. */
MUST_USE bool table_put(struct table *table, struct table_entry *entry, uint32_t id);
/* Puts the entry under the next free id, which is never 0 and fits in 31 bits. */
MUST_USE bool table_add(struct table *table, struct table_entry *entry);
/* Removes and returns the entry, or NULL. */
struct table_entry *table_take(struct table *table, uint32_t id);
struct table_entry *table_take_any(struct table *table);

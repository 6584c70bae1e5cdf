#include "loader/table.h"

#include <search.h>

static int compare_ids(const void *left, const void *right)
{
    const struct table_entry *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

struct table_entry *table_find(const struct table *table, uint32_t id)
{
    struct table_entry **node = tfind(&(struct table_entry){id}, &table->tree, compare_ids);
    return node ? *node : NULL;
}

bool table_put(struct table *table, struct table_entry *entry, uint32_t id)
{
    entry->id = id;
    bool is_added = tsearch(entry, &table->tree, compare_ids);
    table->count += is_added;
    return is_added;
}

bool table_add(struct table *table, struct table_entry *entry)
{
    do
        table->last_id = table->last_id % INT32_MAX + 1;
    while (table_find(table, table->last_id));
    return table_put(table, entry, table->last_id);
}

struct table_entry *table_take(struct table *table, uint32_t id)
{
    struct table_entry *entry = table_find(table, id);
    if (entry) {
        tdelete(entry, &table->tree, compare_ids);
        table->count--;
    }
    return entry;
}

struct table_entry *table_take_any(struct table *table)
{
    /* The tree is its root node, and a node starts with a pointer to its entry. */
    struct table_entry **root = table->tree;
    return root ? table_take(table, (*root)->id) : NULL;
}

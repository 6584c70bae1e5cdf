#include "loader/table.h"

static size_t bucket_count(const struct table *table)
{
    return table->buckets ? (size_t)1 << table->bits : 0;
}

static size_t bucket_of(const struct table *table, uint32_t id)
{
    return (id * 0x9E3779B1U) >> (32 - table->bits);
}

static struct table_entry **place_of(const struct table *table, uint32_t id)
{
    struct table_entry **place = &table->buckets[bucket_of(table, id)];
    while (*place && (*place)->id != id)
        place = &(*place)->next;
    return place;
}

static void insert(struct table *table, struct table_entry *entry)
{
    size_t bucket = bucket_of(table, entry->id);
    entry->next = table->buckets[bucket];
    table->buckets[bucket] = entry;
    table->count++;
    if (bucket < table->first_in_use)
        table->first_in_use = bucket;
}

static bool grow(struct table *table)
{
    struct table larger = {.bits = table->bits + 2, .last_id = table->last_id};
    larger.buckets = calloc((size_t)1 << larger.bits, sizeof(struct table_entry *));
    if (!larger.buckets)
        return false;
    for (struct table_entry *entry; (entry = table_take_any(table));)
        insert(&larger, entry);
    free(table->buckets);
    *table = larger;
    return true;
}

void table_free(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}

struct table_entry *table_find(const struct table *table, uint32_t id)
{
    return table->count ? *place_of(table, id) : NULL;
}

bool table_put(struct table *table, struct table_entry *entry, uint32_t id)
{
    if (table->count >= bucket_count(table) && !grow(table))
        return false;
    entry->id = id;
    insert(table, entry);
    return true;
}

bool table_add(struct table *table, struct table_entry *entry)
{
    do
        table->last_id = table->last_id % INT32_MAX + 1;
    while (table_find(table, table->last_id));
    return table_put(table, entry, table->last_id);
}

static struct table_entry *unlink_at(struct table *table, struct table_entry **place)
{
    struct table_entry *entry = *place;
    if (entry) {
        *place = entry->next;
        table->count--;
    }
    return entry;
}

struct table_entry *table_take(struct table *table, uint32_t id)
{
    return table->count ? unlink_at(table, place_of(table, id)) : NULL;
}

struct table_entry *table_take_any(struct table *table)
{
    if (!table->count)
        return NULL;
    while (!table->buckets[table->first_in_use])
        table->first_in_use++;
    return unlink_at(table, &table->buckets[table->first_in_use]);
}

#include "run/journal/entry.h"

#include <math.h>

#include "base/varint.h"

#define NUMBER_COUNT 7
#define DERIVED_FLAGS (ENTRY_IS_TAGGED | ENTRY_HAS_BYTES)

void entry_append(struct buf *out, const struct entry *entry)
{
    struct value value = entry->value;
    unsigned flags = (entry->flags & ~(unsigned)DERIVED_FLAGS) |
                     (value.tagged ? ENTRY_IS_TAGGED : 0) |
                     (value.bytes.data ? ENTRY_HAS_BYTES : 0);
    uint64_t micros = entry->ms > 0 ? (uint64_t)llround(entry->ms * 1e3) : 0;
    const uint64_t numbers[NUMBER_COUNT] = {
        flags,           entry->call,      entry->number, micros, entry->name.size,
        value.json.size, value.bytes.size,
    };
    size_t body = entry->name.size + value.json.size + value.bytes.size;
    char *head = buf_reserve(out, 1 + NUMBER_COUNT * VARINT_MAX_SIZE + body);
    if (!head)
        return;
    size_t size = 0;
    head[size++] = (char)entry->kind;
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        size += varint_put(head + size, numbers[i]);
    buf_commit(out, size);
    buf_append(out, entry->name);
    buf_append(out, value.json);
    buf_append(out, value.bytes);
}

static bool take_part(struct span *bytes, uint64_t size, struct span *part)
{
    if (size > bytes->size)
        return false;
    *part = (struct span){bytes->data, size};
    *bytes = span_after(*bytes, size);
    return true;
}

bool entry_take(struct span *bytes, struct entry *entry)
{
    struct span rest = span_after(*bytes, 1);
    uint64_t numbers[NUMBER_COUNT];
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        if (!varint_take(&rest, &numbers[i]))
            return false;
    *entry = (struct entry){
        .kind = (unsigned char)bytes->data[0],
        .flags = (unsigned)numbers[0],
        .call = (uint32_t)numbers[1],
        .number = (uint32_t)numbers[2],
        .ms = (double)numbers[3] / 1e3,
        .value.tagged = numbers[0] & ENTRY_IS_TAGGED,
    };
    if (!take_part(&rest, numbers[4], &entry->name) ||
        !take_part(&rest, numbers[5], &entry->value.json) ||
        !take_part(&rest, numbers[6], &entry->value.bytes))
        return false;
    if (!(entry->flags & ENTRY_HAS_BYTES))
        entry->value.bytes = SPAN_NONE;
    *bytes = rest;
    return true;
}

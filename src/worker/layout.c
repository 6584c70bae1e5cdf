#include "worker/layout.h"

#include "worker/arena.h"

static char *room;
static const struct busy_block *next = busy_blocks;
static uint32_t serial;

static char *place(size_t size)
{
    if (serial++ != next->serial)
        return NULL;
    const struct busy_block *block = next++;
    /* A boot that strays from the profile is only slower for it. */
    return size == block->size ? room + block->offset : NULL;
}

void layout_begin(void)
{
    room = arena_allocate(busy_bytes + ARENA_SKEW);
    if (!room)
        return;
    room += ARENA_SKEW;
    arena_place_with(place);
}

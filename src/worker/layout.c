#include "worker/layout.h"

#include "worker/arena.h"

static char *room;
static const struct busy_block *next = busy_blocks;
static uint32_t serial;

static void *place(size_t size)
{
    if (serial++ != next->serial)
        return NULL;
    const struct busy_block *block = next++;
    /* If the boot differs from the profiled one, workers are only slower. */
    return size == block->size ? room + block->offset : NULL;
}

void layout_begin(void)
{
    room = arena_allocate(busy_bytes + ARENA_BLOCK_OFFSET);
    if (!room)
        return;
    room += ARENA_BLOCK_OFFSET;
    arena_place_with(place);
}

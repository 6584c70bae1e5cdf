#include "worker/image.h"

#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "worker/arena.h"

/* From the linker. */
extern char __data_start[], _end[];

enum {
    REGION_DATA,
    REGION_MALLOC,
    REGION_ARENA,
    REGION_COUNT,
};

struct region {
    char *start;
    size_t size;
};

/* The image covers this struct too, so it is filled in before the copy is made. */
static struct {
    struct region regions[REGION_COUNT];
    const char *copy;
} image;

bool image_take(struct error *error)
{
    struct mallinfo2 heap = mallinfo2();
    struct region *arena = &image.regions[REGION_ARENA];
    arena->start = arena_single_stretch(&arena->size);
    if (!arena->start || heap.hblkhd)
        return error_set(error, "the boot heap is too scattered to be restored");
    image.regions[REGION_DATA] =
        (struct region){__data_start, (uintptr_t)_end - (uintptr_t)__data_start};
    image.regions[REGION_MALLOC] = (struct region){(char *)sbrk(0) - heap.arena, heap.arena};

    size_t size = 0;
    for (size_t i = 0; i < REGION_COUNT; i++)
        size += image.regions[i].size;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return error_errno(error, "cannot keep a boot image");
    image.copy = copy;
    char *next = copy;
    for (size_t i = 0; i < REGION_COUNT; i++)
        next = mempcpy(next, image.regions[i].start, image.regions[i].size);
    return mprotect(copy, size, PROT_READ) == 0 || error_errno(error, "cannot seal the boot image");
}

bool image_can_restore(void)
{
    size_t used;
    if (!image.copy || !arena_single_stretch(&used))
        return false;
    struct mallinfo2 heap = mallinfo2();
    return heap.arena == image.regions[REGION_MALLOC].size && !heap.hblkhd;
}

void image_restore(void)
{
    struct region boot = image.regions[REGION_ARENA];
    size_t used;
    arena_single_stretch(&used);
    memset(boot.start + boot.size, 0, used - boot.size);

    const char *next = image.copy;
    for (size_t i = 0; i < REGION_COUNT; i++) {
        struct region region = image.regions[i];
        memcpy(region.start, next, region.size);
        next += region.size;
    }
}

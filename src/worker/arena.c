#include "worker/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "base/attributes.h"
#include "worker/pages.h"

/* Each block follows a word that holds its size, that word included. */
#define HEADER sizeof(size_t)
#define GRAIN ((size_t)16)
#define PAGE (4 * KIB)
/* Up to here, a size class for each grain; then four a doubling. */
#define FINE_LIMIT ((size_t)512)
#define SMALL_LIMIT (256 * KIB)
#define CLASS_COUNT 72
#define CHUNK (2 * MIB)
#define TOUCHED_AHEAD (48 * KIB)
#define SMALL_BOOT_HEAP (512 * KIB)

_Static_assert(ARENA_SKEW + HEADER == GRAIN, "blocks must be aligned");

static struct {
    char *first_chunk;
    char *next, *end; /* what is left of the open chunk */
    void *free_blocks[CLASS_COUNT];
    size_t held, peak, mapped;
    size_t next_check; /* `held` beyond this needs a look at the limits */
    size_t most;
    struct arena_limits limits;
    arena_placer *placer;
} arena = {.next_check = SIZE_MAX, .most = SIZE_MAX};

void arena_limit(const struct arena_limits *limits)
{
    arena.limits = *limits;
    arena.most = arena.held + limits->growth;
    arena.next_check = arena.held + limits->growth / 2;
}

static void *run_out(void)
{
    if (arena.limits.on_spent)
        arena.limits.on_spent();
    return NULL;
}

static void account_for(size_t size)
{
    arena.held += size;
    if (arena.held > arena.next_check) {
        if (arena.held > arena.most)
            run_out();
        size_t next = arena.held + arena.limits.growth / 8;
        arena.next_check = next < arena.most ? next : arena.most;
        arena.limits.on_tight();
    }
    if (arena.held > arena.peak)
        arena.peak = arena.held;
}

static size_t round_up(size_t size, size_t step)
{
    return (size + step - 1) & ~(step - 1);
}

/* Rounds a small size up to that of its class, and returns the class. */
static size_t classify(size_t *size)
{
    if (*size <= FINE_LIMIT) {
        *size = round_up(*size, GRAIN);
        return *size / GRAIN;
    }
    size_t magnitude = (size_t)(63 - __builtin_clzl(*size - 1));
    size_t step = (size_t)1 << (magnitude - 2);
    *size = round_up(*size, step);
    return FINE_LIMIT / GRAIN + (magnitude - 9) * 4 + (*size / step - 4);
}

static char *map(size_t size)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return run_out();
    arena.mapped += size;
    /* One fault for 2 MiB is far cheaper than 512. But a fork would have to split a boot heap's. */
    if (arena.limits.growth && size >= CHUNK)
        madvise(start, size, MADV_HUGEPAGE);
    return start;
}

static void *stamp(char *start, size_t size)
{
    memcpy(start, &size, HEADER);
    return start + HEADER;
}

static size_t size_of(const void *block)
{
    return ((const size_t *)block)[-1];
}

static bool open_chunk(void)
{
    char *chunk = map(CHUNK);
    if (!chunk)
        return false;
    account_for((size_t)(arena.end - arena.next));
    if (!arena.first_chunk)
        arena.first_chunk = chunk;
    arena.next = chunk + ARENA_SKEW;
    arena.end = chunk + CHUNK;
    return true;
}

static void *cut(size_t size)
{
    char *chosen = arena.placer ? arena.placer(size) : NULL;
    if (chosen)
        return stamp(chosen, size);
    account_for(size);
    if (size > (size_t)(arena.end - arena.next) && !open_chunk())
        return NULL;
    arena.next += size;
    return stamp(arena.next - size, size);
}

static size_t large_size(size_t size)
{
    return size < SIZE_MAX / 2 ? round_up(size + GRAIN, PAGE) : SIZE_MAX / 2;
}

void *arena_allocate(size_t size)
{
    if (size > SMALL_LIMIT - HEADER) {
        size = large_size(size);
        account_for(size);
        char *start = map(size);
        return start ? stamp(start + ARENA_SKEW, size) : NULL;
    }
    size += HEADER;
    void **list = &arena.free_blocks[classify(&size)];
    void *block = *list;
    if (!block)
        return cut(size);
    *list = *(void **)block;
    return block;
}

void arena_free(void *block)
{
    if (!block)
        return;
    size_t size = size_of(block);
    if (size > SMALL_LIMIT) {
        munmap((char *)block - GRAIN, size);
        arena.held -= size;
        arena.mapped -= size;
        return;
    }
    void **list = &arena.free_blocks[classify(&size)];
    *(void **)block = *list;
    *list = block;
}

size_t arena_usable_size(const void *block)
{
    if (!block)
        return 0;
    return size_of(block) - (size_of(block) > SMALL_LIMIT ? GRAIN : HEADER);
}

static void *remap(void *block, size_t size)
{
    size_t old_size = size_of(block);
    arena.held -= old_size;
    account_for(size);
    char *start = mremap((char *)block - GRAIN, old_size, size, MREMAP_MAYMOVE);
    if (start == MAP_FAILED)
        return run_out();
    arena.mapped += size - old_size;
    return stamp(start + ARENA_SKEW, size);
}

void *arena_resize(void *block, size_t size)
{
    size_t usable = arena_usable_size(block);
    if (block && size <= usable && size >= usable / 2)
        return block;
    if (usable > SMALL_LIMIT && size > SMALL_LIMIT)
        return remap(block, large_size(size));
    void *moved = arena_allocate(size);
    if (moved && block) {
        memcpy(moved, block, size < usable ? size : usable);
        arena_free(block);
    }
    return moved;
}

size_t arena_peak(void)
{
    return arena.peak;
}

size_t arena_mapped(void)
{
    return arena.mapped;
}

/* Whether the open chunk is the first, and arena_expect has not cut it short. */
static bool is_in_whole_first_chunk(void)
{
    return arena.end == arena.first_chunk + CHUNK;
}

char *arena_single_stretch(size_t *size)
{
    bool is_single = arena.mapped == CHUNK && is_in_whole_first_chunk();
    *size = is_single ? (size_t)(arena.next - arena.first_chunk) : 0;
    return *size ? arena.first_chunk : NULL;
}

void arena_expect(size_t bytes)
{
    size_t page = (size_t)getpagesize(), unused = (size_t)(arena.end - arena.next) / page * page;
    /* Later chunks are huge pages, and one of those costs less than the rest of the first. */
    if (!is_in_whole_first_chunk() || bytes <= unused || munmap(arena.end - unused, unused) != 0)
        return;
    arena.end -= unused;
    arena.mapped -= unused;
}

void arena_touch(void)
{
    /* Reference counts make nearly every page of a small boot heap one that a run writes to. */
    char *start = arena.held <= SMALL_BOOT_HEAP ? arena.first_chunk : arena.next;
    size_t ahead = (size_t)(arena.end - arena.next);
    pages_touch(start, arena.next + (ahead < TOUCHED_AHEAD ? ahead : TOUCHED_AHEAD));
}

void arena_place_with(arena_placer *placer)
{
    arena.placer = placer;
}

void arena_forget_holes(void)
{
    arena.placer = NULL;
    memset(arena.free_blocks, 0, sizeof arena.free_blocks);
}

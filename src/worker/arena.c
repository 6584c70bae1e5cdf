#include "worker/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "base/attributes.h"
#include "worker/pages.h"

#define HEADER sizeof(size_t)
#define ALIGNMENT ((size_t)16)
#define MIN_BLOCK ((size_t)32)
#define MAX_BLOCK_IN_CHUNK (256 * KIB)
#define PAGE (4 * KIB)
#define CHUNK (2 * MIB)
/* A chunk starts with a word of padding, and ends with a header that is never free. */
#define WHOLE_CHUNK_BLOCK (CHUNK - 2 * HEADER)
/* Four bins for each doubling of the size, from MIN_BLOCK to CHUNK. */
#define BIN_COUNT 64
#define TOUCHED_AHEAD (32 * KIB)
/* A larger boot heap, such as that of the TypeScript compiler, is not worth copying ahead. */
#define MOST_TOUCHED_HEAP (512 * KIB)

enum {
    IS_FREE = 1,
    FOLLOWS_FREE = 2, /* the word before this block is the size of a free one */
    IS_MAPPING = 4,
    IS_PERMANENT = 8, /* part of the boot heap, and so never reused: see arena_end_boot */
};

struct block {
    size_t header;                 /* its size, header included, and the flags */
    struct block *next, *previous; /* in its bin, while it is free */
};

static struct {
    char *first_chunk;
    /* In the newest chunk: where its blocks end, the furthest that they have, and its own end. */
    char *top, *untouched, *end;
    struct block *bins[BIN_COUNT];
    uint64_t filled_bins;
    size_t used, mapped, peak;
    size_t most;          /* that it may hold */
    size_t low_memory_at; /* of `used` */
    struct arena_limits limits;
    arena_placer *placer;
} arena = {.most = SIZE_MAX, .low_memory_at = SIZE_MAX};

static size_t round_up(size_t size, size_t step)
{
    return (size + step - 1) & ~(step - 1);
}

static size_t size_of(const struct block *block)
{
    return block->header & ~(ALIGNMENT - 1);
}

static struct block *block_at(const void *base, size_t offset)
{
    return (struct block *)((char *)base + offset);
}

static struct block *block_of(const void *memory)
{
    return (struct block *)((char *)memory - HEADER);
}

/* Accounting. */

static size_t held_bytes(void)
{
    return arena.mapped - (size_t)(arena.end - arena.untouched);
}

/* Halfway to the cap, but not so near that a full heap would be collected over and over. */
static size_t next_low_memory_mark(void)
{
    size_t half = arena.used < arena.most ? (arena.most - arena.used) / 2 : 0;
    return arena.used + (half > arena.limits.growth / 32 ? half : arena.limits.growth / 32);
}

void arena_limit(const struct arena_limits *limits)
{
    arena.limits = *limits;
    arena.most = held_bytes() + limits->growth;
    arena.low_memory_at = next_low_memory_mark();
}

static void *run_out(void)
{
    if (arena.limits.on_no_memory)
        arena.limits.on_no_memory();
    return NULL;
}

static void hold_more(size_t size)
{
    size_t held = held_bytes() + size;
    if (held > arena.most)
        run_out();
    if (held > arena.peak)
        arena.peak = held;
}

static void *count_as_used(struct block *block)
{
    arena.used += size_of(block);
    if (arena.used > arena.low_memory_at && arena.limits.on_low_memory) {
        arena.low_memory_at = next_low_memory_mark();
        arena.limits.on_low_memory();
    }
    return (char *)block + HEADER;
}

/* Free blocks. */

static unsigned bin_of(size_t size)
{
    unsigned magnitude = 63 - (unsigned)__builtin_clzl(size);
    return (magnitude - 5) * 4 + (unsigned)(size >> (magnitude - 2) & 3);
}

static void add_to_bin(struct block *block, size_t size)
{
    unsigned bin = bin_of(size);
    *block = (struct block){size | IS_FREE, .next = arena.bins[bin]};
    if (block->next)
        block->next->previous = block;
    arena.bins[bin] = block;
    arena.filled_bins |= (uint64_t)1 << bin;
    block_at(block, size - HEADER)->header = size;
    block_at(block, size)->header |= FOLLOWS_FREE;
}

static void remove_from_bin(struct block *block)
{
    unsigned bin = bin_of(size_of(block));
    *(block->previous ? &block->previous->next : &arena.bins[bin]) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    if (!arena.bins[bin])
        arena.filled_bins &= ~((uint64_t)1 << bin);
    block->header &= ~(size_t)IS_FREE;
    block_at(block, size_of(block))->header &= ~(size_t)FOLLOWS_FREE;
}

/* Merges a block with the free memory on either side of it. */
static void release(struct block *block)
{
    size_t size = size_of(block);
    struct block *after = block_at(block, size);
    if (block->header & FOLLOWS_FREE) {
        size_t before = block_of(block)->header;
        block = (struct block *)((char *)block - before);
        remove_from_bin(block);
        size += before;
    }
    if ((char *)after == arena.top) {
        arena.top = (char *)block;
        return;
    }
    if (after->header & IS_FREE) {
        remove_from_bin(after);
        size += size_of(after);
    }
    add_to_bin(block, size);
}

static void trim(struct block *block, size_t size)
{
    size_t excess = size_of(block) - size;
    if (excess < MIN_BLOCK)
        return;
    block->header -= excess;
    block_at(block, size)->header = excess;
    release(block_at(block, size));
}

static struct block *take_free_block(size_t size)
{
    /* One that fits exactly, or leaves enough for another block. */
    struct block *block = arena.bins[bin_of(size)];
    if (!block || (size_of(block) != size && size_of(block) < size + MIN_BLOCK)) {
        unsigned bin = bin_of(size + MIN_BLOCK - 1);
        uint64_t larger = arena.filled_bins >> bin >> 1;
        if (!larger)
            return NULL;
        block = arena.bins[bin + 1 + (unsigned)__builtin_ctzl(larger)];
    }
    remove_from_bin(block);
    trim(block, size);
    return block;
}

/* Chunks. */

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

static void unmap(struct block *block, size_t size)
{
    munmap((char *)block - HEADER, size);
    arena.mapped -= size;
}

/* Empty chunks are kept for later blocks, until a large one needs their share of the cap. */
static void unmap_empty_chunks(size_t wanted)
{
    struct block *block = arena.bins[bin_of(WHOLE_CHUNK_BLOCK)];
    for (size_t freed = 0; block && freed < wanted;) {
        struct block *next = block->next;
        if (size_of(block) == WHOLE_CHUNK_BLOCK) {
            remove_from_bin(block);
            unmap(block, CHUNK);
            freed += CHUNK;
        }
        block = next;
    }
}

static bool top_has_room(size_t size)
{
    return size + MIN_BLOCK + HEADER <= (size_t)(arena.end - arena.top);
}

static void advance_top(size_t size)
{
    arena.top += size;
    if (arena.top <= arena.untouched)
        return;
    hold_more((size_t)(arena.top - arena.untouched));
    arena.untouched = arena.top;
}

static bool open_chunk(void)
{
    char *chunk = map(CHUNK);
    if (!chunk)
        return false;
    if (arena.first_chunk) {
        block_of(arena.end)->header = 0;
        add_to_bin(block_at(arena.top, 0), (size_t)(arena.end - arena.top) - HEADER);
    } else {
        arena.first_chunk = chunk;
    }
    arena.top = arena.untouched = chunk + HEADER;
    arena.end = chunk + CHUNK;
    return true;
}

static struct block *cut_from_top(size_t size)
{
    if (!top_has_room(size) && !open_chunk())
        return NULL;
    struct block *block = block_at(arena.top, 0);
    advance_top(size);
    block->header = size;
    return block;
}

static bool grow_in_place(struct block *block, size_t size)
{
    size_t missing = size - size_of(block);
    struct block *after = block_at(block, size_of(block));
    if ((char *)after == arena.top) {
        if (!top_has_room(missing))
            return false;
        advance_top(missing);
        block->header += missing;
        return true;
    }
    if (!(after->header & IS_FREE) || size_of(after) < missing)
        return false;
    remove_from_bin(after);
    block->header += size_of(after);
    trim(block, size);
    return true;
}

/* Large blocks. `old` is one to resize, or NULL. */
static struct block *map_block(struct block *old, size_t size)
{
    size_t old_size = old ? size_of(old) : 0;
    if (size > old_size) {
        unmap_empty_chunks(size - old_size);
        hold_more(size - old_size);
    }
    char *start = old ? mremap((char *)old - HEADER, old_size, size, MREMAP_MAYMOVE) : map(size);
    if (!start || start == MAP_FAILED)
        return run_out();
    if (old) {
        arena.mapped += size - old_size;
        if (arena.limits.growth && old_size < CHUNK && size >= CHUNK)
            madvise(start, size, MADV_HUGEPAGE);
    }
    block_at(start, HEADER)->header = size | IS_MAPPING;
    return block_at(start, HEADER);
}

/* The size of the block that holds `size` bytes. */
static size_t block_size_for(size_t size)
{
    if (size > MAX_BLOCK_IN_CHUNK - HEADER)
        return round_up(size < SIZE_MAX / 2 ? size + 2 * HEADER : SIZE_MAX / 2, PAGE);
    return size + HEADER < MIN_BLOCK ? MIN_BLOCK : round_up(size + HEADER, ALIGNMENT);
}

static struct block *allocate_in_chunk(size_t size)
{
    struct block *block = arena.placer ? arena.placer(size) : NULL;
    if (block) {
        block->header = size | IS_PERMANENT;
        return block;
    }
    block = take_free_block(size);
    return block ? block : cut_from_top(size);
}

void *arena_allocate(size_t size)
{
    size = block_size_for(size);
    struct block *block =
        size > MAX_BLOCK_IN_CHUNK ? map_block(NULL, size) : allocate_in_chunk(size);
    return block ? count_as_used(block) : NULL;
}

void *arena_allocate_zeroed(size_t size)
{
    void *memory = arena_allocate(size);
    return memory && !(block_of(memory)->header & IS_MAPPING) ? memset(memory, 0, size) : memory;
}

void arena_free(void *memory)
{
    if (!memory)
        return;
    struct block *block = block_of(memory);
    arena.used -= size_of(block);
    if (next_low_memory_mark() < arena.low_memory_at)
        arena.low_memory_at = next_low_memory_mark();
    if (block->header & IS_MAPPING)
        unmap(block, size_of(block));
    else if (!(block->header & IS_PERMANENT))
        release(block);
}

size_t arena_usable_size(const void *memory)
{
    if (!memory)
        return 0;
    const struct block *block = block_of(memory);
    return size_of(block) - (block->header & IS_MAPPING ? 2 * HEADER : HEADER);
}

/* NULL if the contents have to be copied to a new block. */
static struct block *resize_block(struct block *block, size_t size)
{
    if (block->header & IS_MAPPING)
        return size > MAX_BLOCK_IN_CHUNK ? map_block(block, size) : NULL;
    if (arena.placer || block->header & IS_PERMANENT)
        return NULL;
    if (size > size_of(block))
        return size <= MAX_BLOCK_IN_CHUNK && grow_in_place(block, size) ? block : NULL;
    trim(block, size);
    return block;
}

void *arena_resize(void *memory, size_t size)
{
    if (!memory)
        return arena_allocate(size);
    size_t old_size = size_of(block_of(memory)), usable = arena_usable_size(memory);
    if (size <= usable && usable - size < MIN_BLOCK)
        return memory;
    struct block *resized = resize_block(block_of(memory), block_size_for(size));
    if (resized) {
        arena.used -= old_size;
        return count_as_used(resized);
    }
    void *moved = arena_allocate(size);
    if (moved) {
        memcpy(moved, memory, size < usable ? size : usable);
        arena_free(memory);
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

/* Whether the newest chunk is the first, and arena_expect has not cut it short. */
static bool is_in_whole_first_chunk(void)
{
    return arena.end == arena.first_chunk + CHUNK;
}

char *arena_single_stretch(size_t *size)
{
    bool is_single = arena.mapped == CHUNK && is_in_whole_first_chunk();
    *size = is_single ? (size_t)(arena.untouched - arena.first_chunk) : 0;
    return *size ? arena.first_chunk : NULL;
}

void arena_expect(size_t bytes)
{
    size_t page = (size_t)getpagesize(), pages = (size_t)(arena.end - arena.untouched) / page;
    size_t unused = pages > 1 ? (pages - 1) * page : 0;
    /* Later chunks are huge pages, and one of those costs less than the rest of the first. */
    if (!is_in_whole_first_chunk() || bytes <= unused || munmap(arena.end - unused, unused) != 0)
        return;
    arena.end -= unused;
    arena.mapped -= unused;
}

void arena_touch(void)
{
    size_t ahead = (size_t)(arena.end - arena.top);
    /* Reference counts make a run write to pages all over the boot heap. */
    char *start = held_bytes() <= MOST_TOUCHED_HEAP ? arena.first_chunk : arena.top;
    pages_touch(start, arena.top + (ahead < TOUCHED_AHEAD ? ahead : TOUCHED_AHEAD));
}

void arena_place_with(arena_placer *placer)
{
    arena.placer = placer;
}

void arena_end_boot(void)
{
    arena.placer = NULL;
    for (size_t i = 0; i < BIN_COUNT; i++)
        while (arena.bins[i])
            remove_from_bin(arena.bins[i]);
    if (!arena.end)
        return;
    for (char *at = arena.end - CHUNK + HEADER; at < arena.top; at += size_of(block_at(at, 0)))
        block_at(at, 0)->header |= IS_PERMANENT;
}

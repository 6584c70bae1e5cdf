/*
 * The allocator beneath the engine, which packs its own small objects into blocks of 4 KiB from
 * here. Blocks are cut from 2 MiB chunks and merge with their neighbours when freed, so that any
 * size can use the memory again. Large blocks are mappings of their own.
 *
 * Unlike malloc, it counts against the run's cap, and keeps a young heap in one known stretch,
 * which a worker can touch ahead or restore.
 */
#pragma once

#include <stddef.h>

struct arena_limits {
    size_t growth;               /* bytes that it may take beyond those it has now */
    void (*on_low_memory)(void); /* each time that half of the remaining room has been used */
    void (*on_no_memory)(void);  /* instead of failing an allocation; must not return */
};

void arena_limit(const struct arena_limits *limits);

/* As malloc, calloc, realloc and free. Blocks are aligned to 16 bytes. */
void *arena_allocate(size_t size);
void *arena_allocate_zeroed(size_t size);
void *arena_resize(void *memory, size_t size);
void arena_free(void *memory);
size_t arena_usable_size(const void *memory);

/* The most memory that it has held at once. */
size_t arena_peak(void);
size_t arena_mapped(void);
/* All the memory that it has written to, if that lies in its first chunk; else NULL. */
char *arena_single_stretch(size_t *size);

/* A block, which starts with a header, lies this far past a multiple of 16. */
#define ARENA_BLOCK_OFFSET sizeof(size_t)
/*
 * Gives the memory for a block, or NULL to leave the choice to the arena. It is asked for the same
 * sizes in the same order, whatever it answers.
 */
typedef void *arena_placer(size_t size);
void arena_place_with(arena_placer *placer);
/*
 * Before forks: ends arena_place_with. The blocks of the newest chunk are not reused from here on,
 * whether they are free now or later, since that would cost a worker a copy of their pages.
 */
void arena_end_boot(void);

/* A hint that it is about to grow by that much. It may then no longer be a single stretch. */
void arena_expect(size_t bytes);
/* After a fork: takes the page faults of a small run ahead of time. */
void arena_touch(void);

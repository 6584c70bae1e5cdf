/*
 * The engine's allocator. Small blocks are cut one after another from large chunks and recycled by
 * size, which keeps a young heap on few pages; large blocks are mappings of their own. Nothing is
 * given back at the end: a worker just exits.
 */
#pragma once

#include <stddef.h>

struct arena_limits {
    size_t growth;          /* bytes that it may take beyond those it has now */
    void (*on_tight)(void); /* now and then, once most of that is used */
    void (*on_spent)(void); /* instead of failing an allocation; must not return */
};

void arena_limit(const struct arena_limits *limits);

/* As malloc, realloc and free. Blocks are aligned to 16 bytes. */
void *arena_allocate(size_t size);
void *arena_resize(void *block, size_t size);
void arena_free(void *block);
size_t arena_usable_size(const void *block);

/* The most memory that it has held at once. */
size_t arena_peak(void);
size_t arena_mapped(void);
/* All that it has ever handed out and still holds, if that lies in its first chunk; else NULL. */
char *arena_single_stretch(size_t *size);

/* A block's memory starts this far past a multiple of 16. */
#define ARENA_SKEW ((size_t)8)
/* Gives the memory for a small block that none freed can serve, or NULL to leave the choice to the
 * arena. */
typedef char *arena_placer(size_t size);
void arena_place_with(arena_placer *placer);

/*
 * Before forks: to reuse a block of the boot heap would cost a worker a copy of its page. Also
 * ends arena_place_with.
 */
void arena_forget_holes(void);
/* A hint that it is about to grow by that much. It may then no longer be a single stretch. */
void arena_expect(size_t bytes);
/* After a fork: takes the page faults of a small run ahead of time. */
void arena_touch(void);

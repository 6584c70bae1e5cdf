/*
 * Where the blocks of the boot heap lie. A worker pays for a copy of each page that it writes to,
 * and reference counts make even reads into writes. So the few blocks that a usual run writes to
 * are kept together. The build learns which they are: see guest/build/profile.c.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct busy_block {
    uint32_t serial; /* how many blocks the boot has allocated before it */
    uint32_t size;
    uint32_t offset; /* among the busy blocks */
};

/* Generated. In order of serial, and ending with one that no boot reaches. */
extern const struct busy_block busy_blocks[];
extern const size_t busy_bytes;

/* Before the plain flavor's boot. Holds until arena_end_boot. */
void layout_begin(void);

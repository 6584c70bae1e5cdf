/*
 * A cache file, which is harmless to lose. It is written on libuv's thread pool, and each write
 * also removes the files of its folder that have not been touched for 30 days.
 */
#pragma once

#include <uv.h>

#include "base/span.h"

struct cache_file;

/* NULL if memory ran out. Touches no disk. */
struct cache_file *cache_file_new(uv_loop_t *loop, const char *path);
const char *cache_file_path(const struct cache_file *file);
/* Replaces the content, if it can. Of several writes, the last is the one that stays. */
void cache_file_write(struct cache_file *file, struct span content);
/* Pending writes still reach the disk, as long as the loop runs. Takes NULL too. */
void cache_file_free(struct cache_file *file);

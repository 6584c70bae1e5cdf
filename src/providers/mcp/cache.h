/* Each server's last list of tools, on disk. It is only ever shown: see `provider.remembered`. */
#pragma once

#include <uv.h>

#include "base/buf.h"
#include "config/config.h"

/* The file for exactly this entry of a config, for the caller to free. NULL without a home. */
char *tool_cache_path(const struct server_config *server);
/* Appends the list as valid JSON. False if there is none, or it is damaged. */
bool tool_cache_read(const char *path, struct buf *tools);
/* Writes in the background, if it can, and removes the files that have long gone unused. */
void tool_cache_write(uv_loop_t *loop, const char *path, struct span tools);

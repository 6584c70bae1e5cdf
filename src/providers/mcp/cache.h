/* Each server's last list of tools, on disk. It is shown, but never called: see
 * `provider.remembered`. */
#pragma once

#include "base/buf.h"
#include "base/cache_file.h"
#include "config/config.h"

/* The file for exactly this entry of a config, for the caller to free. NULL without a home. */
struct cache_file *tool_cache_open(uv_loop_t *loop, const struct server_config *server);
/* Appends the list as valid JSON. False if there is none, or it is damaged. */
bool tool_cache_read(const struct cache_file *file, struct buf *tools);

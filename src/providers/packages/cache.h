/*
 * Gives the archive for an import: from memory or from the user's cache folder while no file that
 * it was made from has changed, and otherwise from the linker.
 */
#pragma once

#include <uv.h>

#include "base/list.h"
#include "providers/packages/archive.h"
#include "providers/packages/installed.h"

struct archive_cache;

/* End the wait early with list_remove(&waiter->link). */
struct archive_waiter {
    struct list link;
    /* Called once, with an archive or an error, and perhaps from inside archive_cache_get. */
    void (*on_ready)(struct archive_waiter *waiter, const struct archive *archive,
                     const struct error *error);
};

/* Takes what the set owns. `workspace_root` may be NULL; if it has the key, no file is used. */
struct archive_cache *archive_cache_open(uv_loop_t *loop, struct package_set *set,
                                         const char *worker_path, const char *workspace_root,
                                         struct error *error);
/* No waiter may be left. The cache is freed from the loop. Takes NULL too. */
void archive_cache_close(struct archive_cache *cache);

/*
 * `request` is the JSON of a `Request` of guest/packages/archive.ts. An archive in memory whose
 * digest is `known_digest`, a JSON string that may be absent, is given without a look at its files.
 */
void archive_cache_get(struct archive_cache *cache, struct span request, struct span known_digest,
                       struct archive_waiter *waiter);

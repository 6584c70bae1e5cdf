/*
 * Turns an import into an archive. The work is done by guest/packages/linker.unit.ts, in a fresh
 * worker that parses the packages' files and runs neither them nor any program. Those workers have
 * a pool of their own, since the run that waits for one may hold the last worker of the main pool.
 */
#pragma once

#include "base/work_thread.h"
#include "providers/packages/archive.h"
#include "providers/packages/installed.h"

struct linker;

struct link_handler {
    /* Asked now and then. Linking is given up once nobody waits for it. */
    bool (*is_wanted)(void *owner);
    /* Called once, from the loop, with an archive, whose buffers it may take, or an error. */
    void (*on_done)(void *owner, struct archive *archive, const struct error *error);
};

/* Borrows the set, and the thread on which it reads files. Starts no process yet. */
struct linker *linker_open(uv_loop_t *loop, const struct package_set *set,
                           struct work_thread *thread, const char *worker_path,
                           struct error *error);
/* Ends every job soon, with an error. */
void linker_abort(struct linker *linker);
/* Every job must be done. Takes NULL too. */
void linker_close(struct linker *linker);

/* `request` is the JSON of a `Request` of guest/packages/archive.ts. */
MUST_USE bool linker_start(struct linker *linker, struct span request,
                           const struct link_handler *handler, void *owner, struct error *error);

/* The files that a Worker was made from, and whether any has changed since. `{0}` has none. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/texts.h"

struct sources {
    struct texts paths;
    struct buf stamps; /* a uint64_t for each */
};

void sources_free(struct sources *sources);

/* A missing file may be noted too: its creation then counts as a change. */
void sources_note(struct sources *sources, const char *path);
/* True once for each change. */
bool sources_changed(struct sources *sources);

/* Reads and notes a module for the Worker, whose `name` is not trusted to stay in `folder`. */
MUST_USE bool sources_read_module(struct sources *sources, const char *folder, struct span name,
                                  struct buf *content, struct error *error);

/* Takes images and audio out of a run's value, so that they reach the model as content blocks. */
#pragma once

#include "base/buf.h"

struct media {
    bool takes_audio;  /* the oldest revision of MCP has none */
    struct buf blocks; /* JSON, each with a comma before it */
    size_t count;
};

/* Appends `json`, which must be valid, with a short note in place of each block's data. */
void media_lift(struct media *media, struct span json, struct buf *rest);

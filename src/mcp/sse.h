/* Reads a text/event-stream as it arrives, in pieces of any size. `{0}` is a fresh reader. */
#pragma once

#include "base/buf.h"

struct sse_reader {
    struct buf last_id; /* for Last-Event-ID; empty if there has been none */
    long retry_ms;      /* the delay that the server asked for, or 0 */

    struct buf line, type, data, id;
    bool started, after_return, delivered;
};

/* Valid until the reader is next used. */
struct sse_event {
    struct span type; /* "message" unless the server names another */
    struct span data; /* may be empty */
};

/* Consumes `input` up to the end of the next event. False if that has not yet arrived. */
bool sse_next(struct sse_reader *reader, struct span *input, struct sse_event *event);
/* The bytes held for the event that is incomplete, or SIZE_MAX if memory ran out. */
size_t sse_held(const struct sse_reader *reader);
/* Drops the incomplete event, to read a new connection's stream. The id and the retry time stay. */
void sse_restart(struct sse_reader *reader);
void sse_free(struct sse_reader *reader);

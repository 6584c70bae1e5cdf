/*
 * HTTP messages between the supervisor and a worker: their headers, and bodies that stream. A
 * stream is an object that is asked for one chunk at a time, so its reader sets the pace.
 */
#pragma once

#include "base/buf.h"
#include "base/texts.h"
#include "loader/object.h"

/* Writes the member "headers" from "Name: value" lines, but for the space-separated `omitted`. */
void body_emit_headers(struct buf *json, struct span lines, const char *omitted);
/* Reads "headers" as name, value, name, value... False if one could not be sent as it is. */
MUST_USE bool body_read_headers(struct span payload, struct texts *pairs);

/* The body of a request or a response. */
struct message_body {
    struct span bytes;     /* the whole body, or else absent */
    struct object *stream; /* or NULL */
    struct buf text;       /* which `bytes` may point into: free it */
};

struct message_body body_of(const struct message *message);

/* Bytes on their way to a worker. */
struct body_source;

struct body_source_handler {
    void (*on_pause)(void *owner, bool paused);
    /* Nobody holds the stream any more, and the source has been freed. */
    void (*on_abandoned)(void *owner);
};

/* `*stream` gets the only reference. NULL without memory. */
struct body_source *body_source_new(const struct body_source_handler *handler, void *owner,
                                    struct object **stream);
void body_source_write(struct body_source *source, struct span bytes);
/* The owner's last call. `problem` is NULL if the body is whole. NULL is ignored. */
void body_source_end(struct body_source *source, const char *problem);

/* Bytes on their way from a worker. `{0}` is a body that has ended. */
struct body_sink {
    struct request request;
    struct object *stream;
    /* Call body_sink_read for the next, now or later. */
    void (*on_chunk)(struct body_sink *sink, struct span bytes);
    /* `problem` is NULL if the body is whole. */
    void (*on_end)(struct body_sink *sink, const char *problem);
};

/* Set the callbacks first. Reads the first chunk, and may call back before it returns. */
void body_sink_open(struct body_sink *sink, struct object *stream);
/* Does nothing if a read is under way, or if the body has ended. */
void body_sink_read(struct body_sink *sink);
void body_sink_close(struct body_sink *sink);

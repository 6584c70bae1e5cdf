/*
 * A buffered, non-blocking byte stream over a socket or a pair of pipes. Callbacks come only from
 * the loop, never from inside one of these calls, and the owner may close the channel in them.
 */
#pragma once

#include <uv.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/span.h"

struct channel;

/* Set either `on_data` or `on_line`. */
struct channel_handler {
    /* Gets all the input that is not yet consumed, and returns how much of it now is. */
    size_t (*on_data)(void *owner, struct span input);
    /* Gets each line, without its LF or CRLF. A last line needs no ending. */
    void (*on_line)(void *owner, struct span line);
    /* Gets the start of a line longer than `max_line`. The rest of that line is skipped. */
    void (*on_long_line)(void *owner, struct span start);
    size_t max_line;
    /* Optional: no more input will come. `cause` is 0, or the errno of a failed read or write. */
    void (*on_end)(void *owner, int cause);
    /* Optional: a backlog has been written out. */
    void (*on_drained)(void *owner);
};

/* Takes the descriptors, even on failure. They may be the same one, and either may be -1. */
struct channel *channel_open(uv_loop_t *loop, int read_fd, int write_fd,
                             const struct channel_handler *handler, void *owner,
                             struct error *error);
/* Closes the channel now, dropping any backlog. No callback follows. */
void channel_close(struct channel *channel);
/* Closes the channel once its backlog is written, or after a few seconds. No callback follows. */
void channel_close_when_drained(struct channel *channel);

/* Writes the parts in order, at once if it can. A failure arrives later, as `on_end`. */
void channel_write(struct channel *channel, const struct span *parts, size_t count);
void channel_write_line(struct channel *channel, struct span line);
/* Bytes that the other side has yet to read. The owner must bound them. */
size_t channel_backlog(const struct channel *channel);

/*
 * Delivers the input that has arrived. This is the only function that calls back before it returns.
 * Call it outside any callback, and only once the other side can write no more.
 */
void channel_catch_up(struct channel *channel);

/*
 * Inside `on_data`: hands over the memory that its input is in, to save a copy. That must stay
 * until `on_data` has returned.
 */
struct buf channel_take_input(struct channel *channel);

/* Stops or resumes reading. What was read already is still delivered. */
void channel_pause(struct channel *channel, bool paused);

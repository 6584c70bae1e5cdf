/*
 * The frames between the supervisor and a worker: a fixed header, then JSON, then raw bytes. Both
 * ends come from one build and share one machine, so the header is in the machine's byte order.
 * guest/core/frames.ts mirrors the numbers.
 */
#pragma once

#include <stdint.h>

#include "wire/value.h"

enum frame_kind {
    /* To a worker. */
    FRAME_SETUP = 1,  /* bytes: a struct worker_setup, then past clock readings. The first */
    FRAME_START = 2,  /* json: the run's surroundings; bytes: its code */
    FRAME_SETTLE = 3, /* id: a call; the value is its result, or with FRAME_IS_ERROR its error */
    FRAME_REPLY = 4,  /* the same for a blocking call, or for a FRAME_LIST */
    FRAME_TICK = 5,   /* the delay that FRAME_IDLE asked for is over */

    /* From a worker. */
    FRAME_READY = 16,  /* confined and warm; id: frames read since the last; target: its CPU µs */
    FRAME_BROKEN = 17, /* bytes: why it could not be confined */
    FRAME_LIST = 18,   /* target: a namespace whose functions it waits for */
    FRAME_CALL = 19,   /* id: for the answer to quote; target: a function; the value: its input */
    FRAME_LOG = 20,    /* target: a log_level; bytes: the text; json: the arguments, if asked for */
    FRAME_IDLE = 21,   /* id: frames handled so far; target: ms to its next timer, or FRAME_NEVER */
    FRAME_USAGE = 22,  /* id: log lines dropped; target: most memory used, in KiB */
    FRAME_DONE = 23,   /* the value is the result, or with FRAME_IS_ERROR what was thrown */
    FRAME_OUT_OF_MEMORY = 24,
    FRAME_NEEDS_FLAVOR = 25, /* target: the flavor of worker that can read this code */
    FRAME_CLOCK = 26,        /* bytes: the readings of its clock since the last of these */

    /*
     * Long-lived workers, whose side of this is guest/workers/rpc/protocol.ts. A message's JSON is
     * `[references, invocation, operation, payload, settings]`: loader/peer.h has the details.
     */
    FRAME_REQUEST = 32, /* a message. id: for the answer. target: a handle; or to it, an export */
    FRAME_ANSWER = 33,  /* a message. id: the request */
    FRAME_CANCEL = 34,  /* id: a request whose answer is no longer wanted */
    FRAME_RELEASE = 35, /* target: a handle that it gives up; or to it, an export that none holds */
    FRAME_LOAD = 36,    /* a message with a worker's code. target: the number that it is to have */
    FRAME_INVOKE = 37,  /* a request to an entrypoint. target: a worker's number, or 0 for itself */
    FRAME_UNLOAD = 38,  /* target: a worker that it gives up; or to it, one that it should */
    FRAME_STARTED = 39, /* its modules have run; or with FRAME_IS_ERROR, bytes: why not */
    FRAME_ENTER = 40,   /* id: the invocation that its CPU time is now spent on */
    FRAME_LEAVE = 41,   /* id: an invocation that is over; json: what its tails are to be told */
    FRAME_EXPIRE = 42,  /* to it. id: an invocation that must end now */
    FRAME_MODULE = 43,  /* bytes: a file that it waits for; with target 1, a package */

    FRAME_KIND_COUNT = 64,
};

enum frame_flag {
    FRAME_IS_ERROR = 1,
    FRAME_IS_TAGGED = 2,
    FRAME_IS_BLOCKING = 4,
    FRAME_HAS_BYTES = 8, /* tells empty bytes from none */
};

#define FRAME_NEVER UINT32_MAX
/* The most that the JSON or the bytes of any frame may be. */
#define FRAME_MAX_PART ((size_t)1 << 30)
#define FRAME_MAX_CLOCK 2048

struct frame_header {
    uint16_t kind;
    uint16_t flags;
    uint32_t id;
    uint32_t target;
    uint32_t json_size;
    uint32_t bytes_size;
};

struct frame {
    enum frame_kind kind;
    unsigned flags; /* FRAME_IS_TAGGED and FRAME_HAS_BYTES follow from the value */
    uint32_t id;
    uint32_t target;
    struct value value;
};

/* False until `input` holds a whole header. Judge its sizes before waiting for the rest. */
bool frame_peek(struct span input, struct frame_header *header);
size_t frame_size(const struct frame_header *header);
/* `input` must hold the whole frame, which then points into it. */
struct frame frame_parse(struct span input, const struct frame_header *header);

struct frame_header frame_header_of(const struct frame *frame);

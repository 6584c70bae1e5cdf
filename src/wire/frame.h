/*
 * The frames between the supervisor and a worker: a fixed header, then JSON, then raw bytes. Both
 * ends come from one build and share one machine, so the header is in the machine's byte order.
 * wire/numbers.ts lists the kinds of frame and what each holds.
 */
#pragma once

#include <stdint.h>

#include "wire/numbers.h"
#include "wire/value.h"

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

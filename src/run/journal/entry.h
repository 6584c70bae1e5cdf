/*
 * One entry of a run's journal, and its stored form. Every later release must read what this one
 * writes: docs/store.md is the specification, and no letter or flag here ever changes its meaning.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "wire/value.h"

enum entry_kind {
    /* Before the code starts. */
    ENTRY_BEGIN = 'B',   /* json: the settings; bytes: the code */
    ENTRY_INPUT = 'I',   /* the value of `input` */
    ENTRY_EARLIER = 'R', /* a call of the run that is retried: see earlier.h */

    /* What the guest did. */
    ENTRY_CALL = 'C',  /* name: the function; number: its namespace; the value: its input */
    ENTRY_LOG = 'L',   /* name: the level; bytes: the text; json: the arguments */
    ENTRY_CLOCK = 'K', /* bytes: readings of the clock */

    /* What the guest was given. */
    ENTRY_SETTLE = 'S', /* a call's result or error; number: the ENTRY_EARLIER used, from 1 */
    ENTRY_LIST = 'N',   /* number: a namespace; json: its functions, or the error */
    ENTRY_FINISH = 'F', /* the work that was left after the return was to be dropped */
    ENTRY_TICK = 'T',   /* timers that were due could fire */

    /* What the supervisor did. */
    ENTRY_WAIT = 'W',     /* a call waits for approval, or with ENTRY_FROM_CLIENT for its result */
    ENTRY_SEND = 'D',     /* a call is about to be sent */
    ENTRY_NOT_SENT = 'Z', /* a call that has an ENTRY_SEND was not sent after all */
    ENTRY_FULL = 'X',  /* from here on only effects are recorded, so the run cannot be replayed */
    ENTRY_USAGE = 'U', /* json: the stats so far; number: the ms that count toward the timeout */
    ENTRY_END = 'E',   /* name: the status; the value, or in json the error and the limit;
                          bytes: the result's leftovers */

    /* Kept beside the journal, since others than the run's holder write them. */
    ENTRY_ANSWER = 'A',      /* a call's decision, or with ENTRY_FROM_CLIENT its result */
    ENTRY_RESERVATION = 'V', /* name: the client that makes the call; ms: when, since 1970 */
};

enum entry_flag {
    ENTRY_IS_TAGGED = 1 << 0, /* these two follow from the value */
    ENTRY_HAS_BYTES = 1 << 1,
    ENTRY_IS_ERROR = 1 << 2,
    ENTRY_HAS_EFFECTS = 1 << 3,
    ENTRY_FROM_CLIENT = 1 << 4,
    ENTRY_APPROVED = 1 << 5,
    ENTRY_REJECTED = 1 << 6,
    ENTRY_REPLAYED = 1 << 7,
    ENTRY_VALUE_LOST = 1 << 8, /* it succeeded, but the journal had no room for its result */
    ENTRY_UNKNOWN = 1 << 9,    /* it was sent, and may or may not have taken effect */
    ENTRY_IS_LISTED = 1 << 10, /* the run result lists the call */
    ENTRY_READ_ONLY = 1 << 11, /* the call is known to change nothing */
    ENTRY_STOPS = 1 << 12,     /* the rejection also ends the run */
    ENTRY_INPUT_CUT = 1 << 13, /* the journal was full, and has only the start of the input */
};

struct entry {
    enum entry_kind kind;
    unsigned flags;
    uint32_t call; /* a call's seq */
    uint32_t number;
    double ms; /* when a call or a log line was made; how long a settled call was in flight */
    struct span name;
    struct value value;
};

void entry_append(struct buf *out, const struct entry *entry);
/* Takes the first entry off `bytes`, and points into them. False at their end, or at damage. */
bool entry_take(struct span *bytes, struct entry *entry);

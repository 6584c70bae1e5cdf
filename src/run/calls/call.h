/* One call: its storage, its stage, and what a provider does with it. For this folder alone. */
#pragma once

#include "run/calls/calls.h"

/*
 * The order matters. To call_move and calls_abandon, a call has its turn from STAGE_STORING on. To
 * calls_first_unanswered, it waits for an answer from STAGE_GATED to STAGE_DECIDED.
 */
enum call_stage {
    STAGE_NEW,       /* has passed the caps, and has yet to be routed */
    STAGE_HELD,      /* a retry's new effect, until the retry has reached the recorded ones */
    STAGE_LOOKUP,    /* needs approval, and waits for the stored grants to be read */
    STAGE_GATED,     /* needs approval, and nobody has been asked yet */
    STAGE_ASKED,     /* `on_approval` has it */
    STAGE_DEFERRED,  /* waits for the run to be resumed, with a decision or a client's result */
    STAGE_DECIDED,   /* waits for the store to say which decision stands */
    STAGE_QUEUED,    /* waits for a turn, of which there are maxConcurrentOps */
    STAGE_STORING,   /* has its turn, but it or a call before it is not yet in the store */
    STAGE_IN_FLIGHT, /* its provider has it */
    STAGE_CLOSED,    /* has ended, and stays only to be listed in the result */
};

struct call {
    struct call_record record;
    struct run *run;
    struct function function;
    enum call_stage stage;
    struct list stage_link;

    uint64_t commit;    /* the number of the commit that it waits for, or 0 */
    uint32_t earlier;   /* its number in the record of a retried run, or 0 */
    bool has_timed_out; /* its rejection came from approvalTimeoutMs */
    bool is_suspended;
    double sent_at;
    void *provider_data;
    char *error;
    struct buf storage; /* the record's name and input */
};

/*
 * Takes the draft, whose storage holds the function's name, and copies its input. NULL if the call
 * does not fit in the run's memory.
 */
struct call *call_new(struct call draft);
void call_free(struct call *call);
/* For a call that has ended, and is kept only to be listed: the start of a long input will do. */
void call_cut_long_input(struct call *call);
void call_note_duration(struct call *call);
/* Fails a call whose input does not fit its schema. */
void call_refuse_input(struct call *call, struct span fault);

/* The stages, which calls.c owns. */

/* NULL if no call is in that stage. */
struct call *calls_first(const struct calls *calls, enum call_stage stage);
/* The calls of a stage, oldest first, linked by `stage_link`. */
struct list *calls_in(struct calls *calls, enum call_stage stage);
/* NULL if there is no such call, or it has ended and is not listed. */
struct call *calls_find(const struct calls *calls, uint32_t seq);

void call_move(struct call *call, enum call_stage stage);
/* Lets a call that needs no approval, or has it, go on to its provider or its client. */
void call_forward(struct call *call);
/* Ends a call, and frees it unless the result lists it. */
void call_close(struct call *call, enum call_outcome outcome);

static inline struct call *call_at(struct list *stage_link)
{
    return CONTAINER_OF(stage_link, struct call, stage_link);
}

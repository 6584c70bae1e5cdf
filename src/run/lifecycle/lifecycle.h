/* A run's phase and its queue of events, for run.c and this folder alone. */
#pragma once

#include "run/internal.h"

enum phase {
    OPENING,    /* the store has yet to say whether, and from where, the run goes */
    WAKING,     /* it was dormant, and the store has yet to say whether it is still ours */
    REBUILDING, /* its session's earlier runs are being replayed, unless a worker has their state */
    REPLAYING,  /* a new worker is being brought to where the journal ends */
    RUNNING,
    PARKED,   /* a person is being asked, and the run has given up its worker meanwhile */
    DRAINING, /* the program is done and the worker gone, but calls are still open */
    ENDED,    /* the outcome is final, and is being stored if there is a reason to */
    DONE,     /* the owner gets the result, and the run is freed */
    DORMANT,  /* the owner has had a pending result, and has kept the run with its worker */
    PHASE_COUNT,
};

struct lifecycle {
    struct run run;
    enum phase phase;
    enum run_event queue[EVENT_COUNT];
    size_t queued;
    struct timer *queue_timer, *park_timer;

    struct opening *opening; /* NULL unless the store has a say in how the run starts */
    struct replay *replay;   /* while REPLAYING */
    bool is_stored_run;      /* it came from the store, and has yet to do anything new */
    bool is_past;            /* it is an earlier run of a session that is being rebuilt */
    bool is_turned_away;     /* it ended before it did anything, so the store is left as it was */

    struct buf copies, value;
    double dormant_since;
    void *monitor_data; /* NULL if the monitor does not follow this run */

    /* What the owner gets in place of the run's own result, if either. */
    const struct run_result *stored_result;
    struct error *refusal;
};

static inline struct lifecycle *life_of(struct run *run)
{
    return CONTAINER_OF(run, struct lifecycle, run);
}

static inline enum phase phase_of(const struct run *run)
{
    return ((const struct lifecycle *)run)->phase;
}

/* The only way to change the phase. False, with no change, for a move that is not allowed. */
bool lifecycle_enter(struct run *run, enum phase next);
/* Makes the outcome final, and lets the worker go. */
void lifecycle_end(struct run *run, enum run_status status);
void lifecycle_tell_monitor(struct run *run);

/* The callbacks of its two timers. */
void lifecycle_drain(void *owner);
void lifecycle_on_park_timer(void *run);

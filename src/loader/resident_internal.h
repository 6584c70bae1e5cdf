/* Shared by loader.c and the resident*.c files. */
#pragma once

#include "loader/resident.h"

enum resident_phase {
    RESIDENT_COLD,
    RESIDENT_WAITING, /* for room, or for the pool */
    RESIDENT_STARTING,
    RESIDENT_SERVING,
    RESIDENT_STOPPING,
};

enum outcome {
    OUTCOME_EVICTED,
    OUTCOME_CPU,
    OUTCOME_MEMORY,
    OUTCOME_CRASH,
    OUTCOME_START_FAILED, /* for good: it is never started again */
};

struct resident {
    struct object object;
    struct list link;
    struct peer peer;
    struct resident_plan plan;
    char name[64];
    char *failure;   /* why it cannot start */
    struct buf code; /* what `plan.start` points into */
    struct object **objects;

    enum resident_phase phase;
    struct lease *lease;
    struct buf unread;     /* all its frames, until a process has shown that it read them */
    unsigned replacements; /* of processes that died before that */
    uint32_t frames_sent;
    const char *doom; /* why it is to be stopped, from the loop */
    bool is_untold;   /* its holder has yet to hear of its eviction */
    size_t logged_bytes;

    struct timer *tick, *watchdog;
    double watchdog_due, called_at;
    struct invocation *running; /* who pays for CPU time; NULL for the allowance */
    double cpu_seen_ms, allowance_ms;
};

/* resident.c */
bool resident_is_quiet(const struct resident *resident);
void resident_free(struct resident *resident);

/* resident_process.c */
void resident_move_to(struct resident *resident, struct list *list);
/* From here until it has a process, frames for it are kept, to go in one write. */
void resident_wake(struct resident *resident);
/* A child waits for room first. */
void resident_seek_process(struct resident *resident);
void resident_lease(struct resident *resident);
void resident_send(void *owner, const struct frame *frame);
size_t resident_backlog(void *owner);
/* Ends its process, and fails its requests with `why`. Not from inside a call to the peer. */
void resident_stop(struct resident *resident, enum outcome outcome, const char *why);
/* That it should give the worker up. */
void resident_tell_holder(struct resident *resident);

/* resident_report.c */
void resident_on_log(struct resident *resident, const struct frame *frame);
void resident_tell_tails(struct resident *resident, struct span trace, size_t weight,
                         unsigned depth);
void resident_report_stop(struct resident *resident, enum outcome outcome, const char *why);

/* resident_frames.c */
bool resident_admit(void *owner, const struct frame_header *header);
void resident_on_frame(void *owner, const struct frame *frame);

/* resident_watch.c */
/* Bills the CPU time since the last call. False if that was too much, and it has been stopped. */
MUST_USE bool resident_bill(struct resident *resident);
/* The one that paid is over. */
void resident_bill_the_oldest(struct resident *resident);
void resident_watch(void *owner);
/* Has resident_watch run by the time that a limit could be passed. */
void resident_arm(struct resident *resident);
void resident_watch_within(struct resident *resident, double delay_ms);
void resident_watch_soon(struct resident *resident);
/* It waits for nothing that could ever come. */
void resident_on_stall(struct resident *resident);
void resident_on_opened(void *owner, struct invocation *invocation);
void resident_on_closed(void *owner, struct invocation *invocation);

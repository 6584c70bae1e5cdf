/*
 * A process's hold on one running run: it writes the journal, one commit at a time, renews the
 * lease, and brings back what others have said about the run.
 */
#pragma once

#include "run/answers.h"
#include "store/store.h"

struct hold;

struct hold_news {
    const struct error *failure; /* if not NULL, nothing more will be stored */
    bool is_lost;                /* it failed because another process has taken the run */
    bool is_cancelled;
    bool is_last;        /* the outcome of hold_release */
    struct span answers; /* all of the run's ENTRY_ANSWERs, if they were asked for */
};

/* Called from the loop only. */
struct hold_handler {
    /* Appends what is new for the journal. Returns whether the run waits for answers. */
    bool (*collect)(void *owner, struct buf *entries);
    /* After each commit. The owner frees the hold on the last news, and not before. */
    void (*on_news)(void *owner, const struct hold_news *news);
};

/* A run as it is, or will be, in the store. A hold copies it. */
struct hold_claim {
    const char *id, *tenant;
    struct span code;
    int64_t fence;
    int64_t parts; /* 0 if the first commit is to create the run */
};

MUST_USE bool hold_draw_fence(int64_t *fence, struct error *error);
/* The start of the code, as listings show it. */
struct span hold_preview(struct span code);

struct hold *hold_new(uv_loop_t *loop, struct store *store, const struct hold_claim *claim,
                      const struct hold_handler *handler, void *owner, struct error *error);
void hold_free(struct hold *hold);

/* Asks for a commit within `delay_ms`. Returns a ticket that stands for all there is to collect. */
uint64_t hold_commit(struct hold *hold, double delay_ms);
bool hold_has_committed(const struct hold *hold, uint64_t ticket);
/* Offers an answer. The news will tell which one stands, since someone else's may be first. */
void hold_propose(struct hold *hold, const struct answer *answer);
/* Commits for the last time, and leaves the run with that status. */
void hold_release(struct hold *hold, enum run_status status);

/* A stored journal, read back: what became of each call, and the run result that follows. */
#pragma once

#include "base/error.h"
#include "run/journal/entry.h"
#include "run/result.h"

/* A call can wait twice: for its approval, and then for its client. */
enum {
    FOR_APPROVAL,
    FOR_CLIENT,
    WAIT_KINDS
};

/* An entry that the journal does not have has the kind 0. */
struct past_call {
    struct entry made, sent, settled;
    bool waited[WAIT_KINDS];
    struct span question; /* the JSON of its wait for approval: see grant_describe */
    struct entry answers[WAIT_KINDS], reservation;

    struct call_record record; /* whole only if the call is listed, or has no outcome */
    char *fn, *error, *target;
};

/* `{0}` is an empty one. Fill the two buffers, then call history_parse. It must not move after. */
struct history {
    struct buf journal, answers;

    struct entry begin, input;
    struct past_call *calls; /* by rising seq */
    size_t call_count;
    struct log_entry *logs;
    size_t log_count;
    double used_ms; /* of the run's timeoutMs */
    bool is_full, has_ended;
    struct run_result result; /* RUN_PENDING until it has ended */
};

/* Refuses a damaged journal. It may be called again once the buffers have changed. */
MUST_USE bool history_parse(struct history *history, const char *id, struct error *error);
/* Brings a parsed history up to date, if only its answers have changed. */
MUST_USE bool history_parse_answers(struct history *history, struct error *error);
void history_free(struct history *history);

/* NULL if there is no such call. */
struct past_call *history_find(const struct history *history, uint32_t seq);
/* The first call with effects that was sent and has no outcome, or NULL. */
const struct past_call *history_find_unknown(const struct history *history);
/* The call's last wait, if the journal shows nothing of it after that. */
enum call_wait past_call_open_wait(const struct past_call *call);

/* As past_call_open_wait, but WAIT_NONE if that wait has its answer. */
enum call_wait past_call_unanswered_wait(const struct past_call *call);

/* Whether the call went to its provider, or to a client that reserved it. */
static inline bool past_call_was_sent(const struct past_call *call)
{
    return call->sent.kind || call->reservation.kind;
}

static inline int wait_kind_of(const struct entry *entry)
{
    return entry->flags & ENTRY_FROM_CLIENT ? FOR_CLIENT : FOR_APPROVAL;
}

/* These append the ENTRY_USAGE and the ENTRY_END that history_parse reads. */
void history_append_usage(struct buf *journal, const struct run_stats *stats, double used_ms);
void history_append_end(struct buf *journal, const struct run_result *result);

/* A stored journal, read back: what became of each call, and the run result that this adds up to.
 */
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
    struct entry answers[WAIT_KINDS];

    struct call_record record; /* if it is listed */
    char *fn, *error;
};

/* `{0}` is an empty one. Fill the two buffers, then call history_parse. It must not move after. */
struct history {
    struct buf journal, answers;

    struct entry begin, input;
    struct past_call *calls; /* by number, from 1 at index 0 */
    size_t call_count;
    struct past_call **listed; /* by seq, likewise */
    size_t listed_count;
    struct log_entry *logs;
    size_t log_count;
    double elapsed_ms;
    bool is_full, has_ended;
    struct run_result result; /* RUN_PENDING until it has ended */
};

/* Refuses a damaged journal. It may be called again once the buffers have changed. */
MUST_USE bool history_parse(struct history *history, const char *id, struct error *error);
void history_free(struct history *history);

/* NULL if there is no such call. */
struct past_call *history_find(const struct history *history, uint32_t seq);
/* The first call with effects that was sent and has no outcome, or NULL. */
const struct past_call *history_find_unknown(const struct history *history);
/* Whether a call that the run stopped for has its answer by now. */
bool history_has_news(const struct history *history);

static inline int wait_kind_of(const struct entry *entry)
{
    return entry->flags & ENTRY_FROM_CLIENT ? FOR_CLIENT : FOR_APPROVAL;
}

/* Appends the entries from which history_parse gets a result's stats and, unless pending, its end.
 */
void history_append_outcome(struct buf *journal, const struct run_result *result, double at_ms);

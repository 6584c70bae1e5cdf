/*
 * A run's journal, in memory: all that the guest did and saw, in order. Without a store it stays
 * empty. Past a size it keeps only what is needed to tell which effects happened; the run goes on,
 * but can no longer be replayed.
 */
#pragma once

#include "run/journal/entry.h"
#include "run/result.h"

struct run;

struct journal {
    struct buf entries;
    bool is_full;
};

/* Takes these entries, of a stored or a retried run, as the start of the empty journal. */
void journal_adopt(struct run *run, struct buf *entries);
/* Frees a full journal's entries, once the store has been sent them. Returns whether it did. */
bool journal_drop_if_full(struct run *run);
void journal_free(struct journal *journal);

/* The span lasts until the next entry is added. */
struct span journal_entries(const struct run *run);
bool journal_is_full(const struct run *run);
/* Whether an entry has been lost for lack of memory. */
bool journal_has_failed(const struct run *run);
size_t journal_limit(const struct run *run);
bool journal_can_be_replayed(const struct run *run);

void journal_add_call(struct run *run, const struct call_record *call, uint32_t namespace);
/* An ENTRY_WAIT, ENTRY_SEND or ENTRY_NOT_SENT. */
void journal_add_step(struct run *run, const struct call_record *call, enum entry_kind kind,
                      struct span json);
/* `earlier` is the call's number in the record of a retried run, or 0. */
void journal_add_outcome(struct run *run, const struct call_record *call, unsigned flags,
                         uint32_t earlier, struct value value);
void journal_add_log(struct run *run, const struct log_entry *log);
/* An entry that only a replay needs. */
void journal_add_for_replay(struct run *run, struct entry entry);

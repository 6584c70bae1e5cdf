/*
 * A run's journal, in memory: all that the guest did and saw, in order. Without a store it stays
 * empty. Past a size it keeps only what is needed to tell which effects happened; the run goes on,
 * but can no longer be replayed.
 */
#pragma once

#include "run/internal.h"
#include "run/journal/entry.h"

/* NULL if memory ran out. */
struct journal *journal_new(struct run *run);
void journal_free(struct journal *journal);
/* Takes these entries, of a stored or a retried run, as the start of the empty journal. */
void journal_adopt(struct journal *journal, struct buf *entries);

/* It moves when an entry is added. */
struct span journal_entries(const struct journal *journal);
/* Frees the entries of a full journal, once the store has been sent them. Returns whether it did.
 */
bool journal_drop_if_full(struct journal *journal);
size_t journal_limit(const struct journal *journal);
bool journal_is_full(const struct journal *journal);
bool journal_has_failed(const struct journal *journal);
bool journal_can_be_replayed(const struct journal *journal);

void journal_add_call(struct journal *journal, const struct call_record *call, uint32_t namespace);
/* An ENTRY_WAIT, ENTRY_SEND or ENTRY_RECALL. */
void journal_add_step(struct journal *journal, const struct call_record *call, enum entry_kind kind,
                      struct span json);
/* `earlier` is the call's number in the record of a retried run, or 0. */
void journal_add_outcome(struct journal *journal, const struct call_record *call, unsigned flags,
                         uint32_t earlier, struct value value);
void journal_add_log(struct journal *journal, const struct log_entry *log);
/* An entry that only a replay needs. */
void journal_add_for_replay(struct journal *journal, struct entry entry);

/*
 * The calls of a failed run, as its retry inherits them. Each is an ENTRY_EARLIER at the start of
 * the retry's journal, so a retry can wait, be resumed and be retried like any other run.
 *
 * An effect is any call that is not known to be read-only. It keeps its result, to be given again.
 * A read keeps only a digest of its answer, to be compared with the answer that it gets now.
 */
#pragma once

#include "run/journal/digest.h"
#include "run/journal/history.h"

struct provider;

/* Appends the entries that a retry of this run inherits, with those that the run inherited. */
void earlier_collect(const struct history *history, struct buf *entries);

struct earlier;

/* Leaves `*earlier` NULL if the journal has no such entries. It keeps a copy of them. */
MUST_USE bool earlier_open(struct earlier **earlier, struct span journal, struct error *error);
void earlier_free(struct earlier *earlier);

/* Refuses a provider that has the name, but not the identity, of one that was called. */
MUST_USE bool earlier_check_identity(const struct earlier *earlier, const struct provider *provider,
                                     struct error *error);

/* The number, from 1, of the first call with this digest that the retry has yet to reach; or 0. */
uint32_t earlier_find(struct earlier *earlier, const char digest[static DIGEST_SIZE]);
/* Marks that call as reached, and gives its entry. One with ENTRY_UNKNOWN can be found again. */
const struct entry *earlier_reach(struct earlier *earlier, uint32_t number);
/* Whether that call's answer was this result, or this error. */
bool earlier_has_answer(const struct earlier *earlier, uint32_t number, struct value answer);

/* How far the retry has come through the effects on one provider. */
struct earlier_progress {
    size_t reached, ahead;
};

struct earlier_progress earlier_progress(const struct earlier *earlier,
                                         const struct provider *provider);
/* Appends a line for each effect. */
void earlier_list_effects(const struct earlier *earlier, struct buf *out);

/*
 * A retry never repeats an effect, and never succeeds on data that is no longer true. So an effect
 * that the failed run had is answered from its record, and a read is sent again. While a provider
 * has recorded effects that the retry has yet to reach, it is further on than the program thinks:
 * a new effect on it, or a read that shows the difference, is a RetryConflict.
 *
 * In a run that is no retry, these functions hold nothing back.
 */
#pragma once

#include "run/internal.h"

/* Finds, in the journal, the calls of the run that this one retries. */
MUST_USE bool retry_prepare(struct run *run, bool check_identities, struct error *error);
/*
 * Pairs a call with its record, and marks it DECISION_REPLAYED if that is to answer it. False if
 * memory ran out.
 */
MUST_USE bool retry_match(struct call *call);
/* Settles a call that has DECISION_REPLAYED. */
void retry_answer(struct call *call);
/* Whether it is a new effect on a provider whose recorded effects have not all been reached. */
bool retry_must_hold(const struct call *call);
/* Ends the run with a RetryConflict, when its only open calls are held. */
void retry_refuse_held(struct run *run);
/* False if the guest must not get this answer to a read, and the run has ended. */
bool retry_accept_answer(const struct call *call, struct value answer);

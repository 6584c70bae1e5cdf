/*
 * A retry never repeats an effect, and never succeeds on data that is no longer true. So an effect
 * that the failed run had is answered from its record, and a read is sent again. While a provider
 * has recorded effects that the retry has yet to reach, it is further on than the program thinks:
 * a new effect on it, or a read that shows the difference, is a RetryConflict.
 *
 * `earlier` is NULL in a run that is no retry.
 */
#pragma once

#include "run/calls/call.h"
#include "run/journal/earlier.h"

/*
 * Pairs a call with its record, and marks it DECISION_REPLAYED if that is to answer it. False if
 * memory ran out.
 */
MUST_USE bool retry_match(struct earlier *earlier, struct call *call);
/* Settles a call that is so marked. */
void retry_answer(struct earlier *earlier, struct call *call);
/* Whether it is a new effect on a provider whose recorded effects have not all been reached. */
bool retry_must_hold(const struct earlier *earlier, const struct call *call);
/* False if the guest must not get this answer to a read, and the run has ended. */
bool retry_accept_answer(const struct earlier *earlier, const struct call *call,
                         struct value answer);
/* Ends the run with a RetryConflict. `deed` follows the call's name in the message. */
void retry_refuse(const struct earlier *earlier, const struct call *call, const char *deed);

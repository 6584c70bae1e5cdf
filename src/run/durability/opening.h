/*
 * The opening of a run that the store must be asked about first: a resume, a retry, or a run with
 * an idempotency key or a session. It ends, from the loop, in run_launch, run_report or run_refuse.
 */
#pragma once

#include "run/internal.h"

/* For a new run that has `retry_of`, an idempotency key or a session. */
MUST_USE bool opening_start(struct run *run, struct error *error);
MUST_USE bool opening_resume(struct run *run, const char *id, const struct answers *answers,
                             struct error *error);
void opening_free(struct opening *opening);

/* True if the store has work to finish for the run, which will be aborted after that. */
bool opening_defer_abort(struct opening *opening);

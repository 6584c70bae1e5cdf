/*
 * The opening of a run that the store must be asked about first: a resume, a retry, or a run with
 * an idempotency key. It ends, from the loop, in run_launch, run_report or run_refuse.
 */
#pragma once

#include "run/internal.h"

/* For a new run that has `retry_of` or an idempotency key. */
struct opening *opening_start(struct run *run, struct error *error);
struct opening *opening_resume(struct run *run, const char *id, const struct answers *answers,
                               struct error *error);
/* The run borrows from it, so free it last. */
void opening_free(struct opening *opening);

/* The encoded decisions that this resume has stored, and that no other holder can have seen. */
struct span opening_new_decisions(const struct opening *opening);
/* True if the store is at work on the run, which will be aborted once that is done. */
bool opening_defer_abort(struct opening *opening);

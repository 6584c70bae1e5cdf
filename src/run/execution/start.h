/* What a worker is told when a run starts on it: its limits, and the program. */
#pragma once

#include "run/internal.h"

struct worker_host;

/* Appends the clock readings of a journal, in the form that a worker's setup has them. */
void start_append_readings(struct buf *readings, struct span journal);
/*
 * Sends the program to the host's worker. If the host has none, this takes one and sets it up with
 * the clock readings of the run's journal, and then `later_readings`.
 */
MUST_USE bool start_worker(struct run *run, struct worker_host *host,
                           const struct buf *later_readings, struct error *error);

/* A run's log lines. The guest keeps to the log caps itself, and they are applied again here. */
#pragma once

#include "run/result.h"

struct run;

struct logs {
    size_t lines, chars; /* so far, with those that were dropped */
    size_t dropped;
    size_t to_skip; /* lines that a replay writes for the second time */
};

/* Adds a new line to the result and the journal, and tells the observer. */
void logs_add(struct run *run, enum log_level level, struct span text, struct span arguments);
/* Adds a copy of the entry to the result alone. NULL if it is dropped. */
const struct log_entry *logs_keep(struct run *run, const struct log_entry *entry);
/* For a new worker, whose replay writes the lines so far a second time. */
void logs_skip_repeats(struct run *run);
size_t logs_dropped_count(const struct run *run);
/* Frees the entries of the result's list. */
void logs_free(struct run *run);

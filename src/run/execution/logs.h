/* A run's log lines. The guest keeps to the log caps itself, and they are applied again here. */
#pragma once

#include "run/internal.h"

/* It owns the entries in the result's list of logs. NULL if memory ran out. */
struct logs *logs_new(struct run *run);
void logs_free(struct logs *logs);

/* Adds a new line to the result and the journal, and tells the observer. */
void logs_add(struct logs *logs, enum log_level level, struct span text, struct span arguments);
/* Adds a line of a stored run to the result alone. */
void logs_restore(struct logs *logs, const struct log_entry *entry);
/* A new worker will write the lines so far again, and logs_add is to pass over them. */
void logs_expect_again(struct logs *logs);
uint64_t logs_dropped(const struct logs *logs);

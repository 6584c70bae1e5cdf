/*
 * Namespaces and their lists of functions across a resume. The guest must see those that it saw
 * before, whatever the providers offer by now, so they are stored by name. What has gone since gets
 * a stand-in.
 */
#pragma once

#include "run/calls/functions.h"
#include "run/journal/history.h"

/* Appends the ENTRY_LIST of a namespace. False, with nothing appended, if it is not open. */
bool lists_append(struct buf *entries, const struct functions *functions, uint32_t namespace);

/* A linked list, NULL when empty. It must outlive the run's table of functions. */
struct stand_in;

void stand_ins_free(struct stand_in **stand_ins);

/*
 * Replaces the run's table of functions by an empty one with the stored namespaces. Refuses a
 * provider that the run has called, and whose identity is now another.
 */
MUST_USE bool lists_restore_namespaces(struct run *run, struct span stored,
                                       const struct history *history, struct stand_in **stand_ins,
                                       struct error *error);
/* Whether the entry is the list of functions of one of the run's namespaces. */
bool lists_is_list(const struct run *run, const struct entry *entry);
/* Adds the rows of each list in the journal. False if memory ran out. */
MUST_USE bool lists_restore(struct run *run, struct span journal, struct stand_in **stand_ins);

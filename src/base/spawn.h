/* Starts a program. This is the part of process.h that does not use the loop. */
#pragma once

#include "base/process.h"

/* The new child's id, or -1. */
pid_t spawn(const struct process_options *options, struct error *error);
/* Kills and reaps a child that cannot be watched. */
void spawn_abort(pid_t pid);

/* Where `program` is in the PATH of `environment`, for the caller to free. NULL if nowhere. */
char *spawn_find_program(const char *program, const char *const *environment);

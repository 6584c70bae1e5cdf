/* Adds servers to a config file and removes them, keeping the rest of its text as it is. */
#pragma once

#include "config/dialects.h"

/*
 * Keeps other hutch commands from changing the file until the descriptor is closed, and makes its
 * folder if need be. Returns -1 on failure.
 */
int manage_lock(const char *path, struct error *error);

/*
 * `words` are a URL, or a command and its arguments. They go into `entry`, with any paths from the
 * current folder made absolute. A server with that name is an error, unless it may be replaced.
 */
MUST_USE bool manage_add(const char *path, const char *name, char *const *words,
                         struct new_entry *entry, bool may_replace, struct error *error);
MUST_USE bool manage_remove(const char *path, const char *name, struct error *error);

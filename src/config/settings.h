/* hutch's own sections of a config: all but the servers. */
#pragma once

#include "config/config.h"
#include "config/variables.h"

/* The top-level key of each section in turn, then NULL. */
const char *settings_key(size_t index);
bool settings_has_key(const char *key);

/* Fills in the config from `root`. */
MUST_USE bool settings_read(struct config *config, struct span root,
                            const struct variables *variables, struct error *error);

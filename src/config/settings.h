/* hutch's own sections of a config: all but the servers. */
#pragma once

#include "config/config.h"

/* The top-level key of each section, then NULL. */
extern const char *const settings_keys[];
bool settings_has_key(const char *key);

/* Fills in the config from the sections of `root`, apart from `apis`. */
MUST_USE bool settings_read(struct config *config, struct span root, struct error *error);

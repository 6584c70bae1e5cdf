/* Whether a jail can start on this machine, found by starting one. */
#pragma once

#include "base/error.h"
#include "config/config.h"

/* Whether the config has a module that runs programs. */
bool probe_is_needed(const struct config *config);

/* Blocks until the probe has ended. The error gives the cause, and then the remedy. */
MUST_USE bool probe_jail(const struct config *config, struct error *error);

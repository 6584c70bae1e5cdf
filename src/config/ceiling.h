/* Cuts a config down to what another one allows, for a reload that must loosen nothing. */
#pragma once

#include "config/config.h"

/*
 * Keeps the config's new restrictions, and takes back all else that gives a program more than
 * `ceiling` does. A server that is new or changed is left out. Sets `was_cut` if there was anything
 * to take back. False if memory ran out.
 */
MUST_USE bool config_lower_to(struct config *config, const struct config *ceiling, bool *was_cut);

/* Reads how to start or reach one server or API. restrictions.h reads the rest of its entry. */
#pragma once

#include "config/config.h"
#include "config/entries.h"

/*
 * A fault in the entry becomes the server's `problem`. The entry's secrets are added to the
 * config's. False only if memory ran out.
 */
MUST_USE bool server_config_read(struct server_config *server, const struct config_entry *entry,
                                 struct config *config);

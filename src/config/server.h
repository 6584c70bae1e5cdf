/* Reads how to start or reach one server. restrictions.h reads the rest of its entry. */
#pragma once

#include "config/config.h"
#include "config/entries.h"
#include "config/paths.h"
#include "config/variables.h"

/* What the entries of one config share. */
struct server_context {
    const struct location *location;
    const char *chain; /* the value of NESTING_VARIABLE */
    struct variables variables;
};

/* A fault in the entry becomes the server's `problem`. False only if memory ran out. */
MUST_USE bool server_config_read(struct server_config *server, const struct entry *entry,
                                 const struct server_context *context);
void server_config_free(struct server_config *server);

/* Reads one server's entry, in any client's dialect. Keys that hutch has no use for are ignored. */
#pragma once

#include "config/config.h"
#include "config/entries.h"
#include "config/variables.h"

/* What the entries of one config share. */
struct server_context {
    const char *project; /* where relative paths start */
    const char *chain;   /* the value of NESTING_VARIABLE */
    struct variables variables;
};

/* A fault in the entry becomes the server's `problem`. False only if memory ran out. */
MUST_USE bool server_config_read(struct server_config *server, const struct entry *entry,
                                 const struct server_context *context);
void server_config_free(struct server_config *server);

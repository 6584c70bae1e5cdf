/* Makes a hutch config from an MCP client's. Variables stay variables, so no secret is looked up.
 */
#pragma once

#include "base/buf.h"
#include "base/texts.h"
#include "config/config.h"

struct import {
    struct buf json;        /* the new config, which means the same from any folder */
    const char *client_key; /* what the client keeps its servers under */
    struct texts passed;    /* "NAME=${…}" for what the client must pass to hutch */
    struct texts notes;     /* for the user to read */
    size_t server_count;
};

#define AUTO_IMPORT __attribute__((cleanup(import_free)))

/* `target` is where the result will be saved: an entry that starts that gateway is left out. */
MUST_USE bool import_config(const char *source, const char *target, struct import *import,
                            struct error *error);
void import_free(struct import *import);

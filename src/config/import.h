/* Copies an MCP client's servers and restrictions into a hutch config. No secret is looked up. */
#pragma once

#include "base/texts.h"
#include "config/edit.h"

struct config_import {
    struct jsonc_document
        config;              /* the caller reads the config to add to; it then holds the result */
    struct buf client_entry; /* what the user puts in the client's file, in that file's format */
    struct texts notes;      /* for the user to read */
    size_t server_count;     /* that were added */
};

#define AUTO_IMPORT __attribute__((cleanup(import_free)))

/* `target` is where the result will be saved: an entry that starts that gateway is left out. */
MUST_USE bool import_config(const char *source, const char *target, struct config_import *import,
                            struct error *error);
void import_free(struct config_import *import);

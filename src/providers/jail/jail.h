/* What bubblewrap shows to one module's programs, and what it allows them. Set up once. */
#pragma once

#include "providers/module.h"

struct jail_settings {
    bool allow_network;
    char *rootfs; /* NULL for a view of the system's programs */
    struct texts read_only_paths;
    struct texts environment; /* name, value, name, value... */
    int64_t memory_mb, max_processes;
};

#define JAIL_DEFAULTS ((struct jail_settings){.memory_mb = 2048, .max_processes = 512})

struct jail {
    struct jail_settings settings; /* filled in, and freed, by the module */
    const struct module_context *context;
    char *program;          /* bubblewrap; NULL if it is not installed */
    struct texts arguments; /* those that every command shares */
    struct buf filter;
    bool is_setgid; /* the workspace is set-group-ID: see setgid.h */
};

/* Call jail_free whatever the outcome. */
MUST_USE bool jail_prepare(struct jail *jail, const struct module_context *context,
                           struct error *error);
void jail_free(struct jail *jail);

/* Adds --setenv for each name and value. */
MUST_USE bool jail_add_environment(struct texts *arguments, const struct texts *pairs,
                                   struct error *error);

/* What to do about a bubblewrap that cannot start on this machine. */
const char *jail_remedy(const struct jail *jail);

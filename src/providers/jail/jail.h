/* What bubblewrap shows to one module's programs, and what it allows them. Worked out once. */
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

/* The rows of a module's table of settings, for a `type` with a `struct jail jail` in it. */
#define JAIL_FIELD(type, key, kind, member)             \
    {                                                   \
        key, kind, offsetof(type, jail.settings.member) \
    }
#define JAIL_FIELDS(type)                                                \
    JAIL_FIELD(type, "allowNetwork", FIELD_BOOLEAN, allow_network),      \
        JAIL_FIELD(type, "rootfs", FIELD_TEXT, rootfs),                  \
        JAIL_FIELD(type, "readOnlyPaths", FIELD_TEXTS, read_only_paths), \
        JAIL_FIELD(type, "env", FIELD_PAIRS, environment),               \
        JAIL_FIELD(type, "memoryMb", FIELD_NUMBER, memory_mb),           \
        JAIL_FIELD(type, "maxProcesses", FIELD_NUMBER, max_processes)

struct jail {
    struct jail_settings settings; /* filled in, and freed, by the module */
    uv_loop_t *loop;
    const struct workspace *workspace;
    char *program;          /* bubblewrap; NULL if it is not installed */
    struct texts arguments; /* those that every command shares */
    struct buf filter;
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

/* What bubblewrap shows to one module's programs, and what it allows them. Worked out once. */
#pragma once

#include "base/members.h"
#include "providers/module.h"

struct jail_settings {
    bool allow_network;
    char *rootfs; /* NULL for a view of the system's programs */
    struct texts read_only_paths;
    struct texts environment; /* name, value, name, value... */
    int64_t memory_mb, max_processes;
};

#define JAIL_DEFAULTS ((struct jail_settings){.memory_mb = 2048, .max_processes = 512})

/* clang-format off */
/* The rows of a module's table of settings, for a `type` with a `struct jail jail` in it. */
#define JAIL_MEMBERS(type)                                                                      \
    MEMBER_OF(type, "allowNetwork", jail.settings.allow_network),                               \
    MEMBER_OF(type, "rootfs", jail.settings.rootfs),                                            \
    MEMBER_OF(type, "readOnlyPaths", jail.settings.read_only_paths),                            \
    MEMBER_OF(type, "env", jail.settings.environment, .pairs = true),                           \
    MEMBER_OF(type, "memoryMb", jail.settings.memory_mb, .min = 1, .max = 1 << 24,              \
              .truncates = true),                                                               \
    MEMBER_OF(type, "maxProcesses", jail.settings.max_processes, .min = 2, .truncates = true)
/* clang-format on */

struct jail {
    struct jail_settings settings; /* filled in, and freed, by the module */
    uv_loop_t *loop;
    const struct workspace *workspace;
    char *program;          /* bubblewrap; NULL if it is not installed */
    struct texts arguments; /* those that every command shares */
    struct buf filter;
    bool is_setgid;            /* the workspace is: see setgid.h */
    int64_t max_written_bytes; /* by one command, in all */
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

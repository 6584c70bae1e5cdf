/*
 * A module whose functions run programs in a jail. Each function is a table of steps, which are
 * taken in order. After the last, the call resolves with its `result`.
 */
#pragma once

#include "base/work_thread.h"
#include "providers/jail/process.h"

/* The first member of a module's own record of a call. Whatever ends the call frees the record. */
struct jail_call {
    struct call *call;
    const struct jail *jail;
    char *workspace_folder; /* the tenant's, on the host */
    char *start_folder;     /* a clean path within it, set by jail_call_enter */
    struct work_item item;  /* a blocking step should look at its `cancelled` */

    struct jail_command command;   /* if a step gives it an `argv`, it runs before the next step */
    const struct outcome *outcome; /* of the last command */
    struct buf result;             /* JSON */

    /* A step that fails sets one of these. */
    struct error error;
    struct fault fault;
    char *subject; /* what a fault is about: a path or a name */

    /* Private. */
    const struct jail_module_type *type;
    const struct jail_step *next;
    const struct member *members[2]; /* the tables that jail_call_read has filled */
    struct work_thread *thread;
    bool (*work)(struct jail_call *job); /* not NULL while the work thread has the item */
    struct jail_process *process;
};

/* A table ends with `{0}`. */
struct jail_step {
    bool (*take)(struct jail_call *job);
    /*
     * It runs on a work thread. So it may not touch `call` or `jail`, it fails only by `fault`, and
     * it gives no command.
     */
    bool blocks;
};

/* The first member of a module's own struct. */
struct jail_module {
    struct module module;
    struct jail jail;
    const struct jail_module_type *type;
};

struct jail_module_type {
    const char *name;
    size_t size;                   /* of its struct */
    const struct member *settings; /* which start with JAIL_MEMBERS */
    /* Called once the settings are read. It writes the module's `about`. */
    void (*configure)(struct jail_module *module);
    /* Each has jail_call_start for its `start`, and its steps for its `details`. */
    const struct module_function *functions;
    const void *blank_record; /* what the record of each call starts as */
    size_t record_size;
    void (*free_record)(struct jail_call *job); /* optional: for what jail_call_read did not fill */
};

/* clang-format off */
#define JAIL_MEMBER(key, field, ...) \
    MEMBER_OF(struct jail_module, key, jail.settings.field, __VA_ARGS__)
#define JAIL_MEMBERS                                                                \
    JAIL_MEMBER("allowNetwork", allow_network),                                     \
    JAIL_MEMBER("rootfs", rootfs),                                                  \
    JAIL_MEMBER("readOnlyPaths", read_only_paths),                                  \
    JAIL_MEMBER("env", environment, .pairs = true),                                 \
    JAIL_MEMBER("memoryMb", memory_mb, .min = 1, .max = 1 << 24, .truncates = true), \
    JAIL_MEMBER("maxProcesses", max_processes, .min = 2, .truncates = true)
/* clang-format on */

struct provider *jail_module_open(const struct jail_module_type *type,
                                  const struct module_context *context, struct span settings,
                                  struct error *error);
void jail_call_start(struct module *module, struct call *call);

/* Fills the record from an object. A call may read two. */
MUST_USE bool jail_call_read(struct jail_call *job, struct span object,
                             const struct member *members);
/* Refuses a read-only workspace. */
MUST_USE bool jail_call_may_write(struct jail_call *job);
/* Blocks. Checks that a guest's path, or the root if it is NULL, is a folder of the workspace. */
MUST_USE bool jail_call_enter(struct jail_call *job, const char *folder);
/* Blocks. Has the next command run with the config and hooks of repositories protected. */
MUST_USE bool jail_call_protect(struct jail_call *job, enum repository_user user);
/* After jail_call_enter: has the next command see the workspace, and start in that folder. */
void jail_call_mount_workspace(struct jail_call *job, bool writable);

/*
 * A call that is served in steps, each either file work on a work thread or a command in a jail. A
 * step that fails rejects the call. Whatever ends the call, a cancellation included, frees this
 * record.
 */
#pragma once

#include "base/work_thread.h"
#include "providers/jail/process.h"
#include "providers/jail/repository_lock.h"
#include "providers/module.h"

struct jail_call;

typedef void jail_call_step(struct jail_call *job);
/* On the work thread, where it may touch nothing but the jail call. Sets `fault` if it fails. */
typedef bool jail_call_work(struct jail_call *job);

/* The first member of a module's own record of a call. */
struct jail_call {
    struct call *call;
    const struct jail *jail;
    const struct member *members; /* the record's members that members_free releases */

    struct command command;        /* for the next jail_call_run, which empties it */
    const struct outcome *outcome; /* of the last command */
    struct buf result;             /* JSON */
    struct fault fault;
    char *subject;             /* what a fault is about: a path or a name */
    char *storage;             /* a folder of the host's, for the module's own work */
    struct texts destinations; /* paths from the start folder that the command will write to */
    int link_lock;             /* from link_lock_take, or -1 */

    /* Set by jail_call_enter: the root on the host, and the folded path within it. */
    char *workspace_folder, *start_folder;

    /* Private. */
    struct work_thread *thread;
    struct work_item item;
    jail_call_work *work; /* not NULL while the work thread has the work item */
    struct jail_process *process;
    jail_call_step *next, *after_command;
    struct repository_lock *repositories;
    enum repository_user repository_user;
};

/* A zeroed record of `size` bytes. NULL, with the call rejected, if memory ran out. */
void *jail_call_new(struct call *call, const struct jail *jail, size_t size,
                    const struct member *members);
/* The `cancel` of a provider that serves its calls this way. */
void jail_call_cancel(struct provider *provider, struct call *call);

/* Steps. Each goes on with `next`, or ends the jail call. */
void jail_call_do(struct jail_call *job, jail_call_work *work, jail_call_step *next);
void jail_call_run(struct jail_call *job, jail_call_step *next);
/* Makes sure that `folder`, a guest's path, is a folder of the workspace. NULL is the root. */
void jail_call_enter(struct jail_call *job, const char *folder, jail_call_step *next);
/* After jail_call_enter: has the next command see the workspace, and start in that folder. */
void jail_call_mount_workspace(struct jail_call *job, bool writable);

/* After jail_call_enter: jail_call_run, with the config and hooks of repositories protected. */
void jail_call_run_protected(struct jail_call *job, enum repository_user user,
                             jail_call_step *next);

/* Endings. */
void jail_call_resolve(struct jail_call *job);
void jail_call_reject(struct jail_call *job, const struct error *error);
void jail_call_reject_fault(struct jail_call *job);
void jail_call_overflow(struct jail_call *job);

/* These end the jail call if they return false. */
MUST_USE bool jail_call_read(struct jail_call *job, struct span object,
                             const struct member *members);
MUST_USE bool jail_call_may_write(struct jail_call *job);

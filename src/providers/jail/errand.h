/*
 * A call that is served in steps, each either file work on a work thread or a command in a jail. A
 * step that fails rejects the call. Whatever ends the call, a cancellation included, frees the
 * errand.
 */
#pragma once

#include "base/work_thread.h"
#include "providers/jail/inmate.h"
#include "providers/module.h"

struct errand;

typedef void errand_step(struct errand *errand);
/* On the work thread, where it may touch nothing but the errand. Sets `fault` if it fails. */
typedef bool errand_work(struct errand *errand);

/* The first member of a module's own record of a call. */
struct errand {
    struct call *call;
    const struct jail *jail;
    const struct field *fields; /* the record's members that fields_free releases */

    struct command command;        /* for the next errand_run, which uses it up */
    const struct outcome *outcome; /* of the last one */
    struct buf result;             /* JSON */
    struct fault fault;
    char *subject;             /* what a fault is about: a path or a name */
    char *storage;             /* a folder of the host's, for the module's own work */
    struct texts destinations; /* paths from the start folder that the command will write to */
    int turn;                  /* from link_lock_take, or -1 */

    /* Set by errand_enter: the root on the host, and the folded path within it. */
    char *workspace_folder, *start_folder;

    /* Private. */
    struct work_thread *thread;
    struct work_item item;
    errand_work *work; /* not NULL while the work thread has the work item */
    struct inmate *inmate;
    errand_step *next;
};

/* A zeroed record of `size` bytes. NULL, with the call rejected, if memory ran out. */
void *errand_new(struct call *call, const struct jail *jail, size_t size,
                 const struct field *fields);
/* The `cancel` of a provider whose calls are errands. */
void errand_cancel(struct provider *provider, struct call *call);

/* Steps. Each goes on with `next`, or ends the errand. */
void errand_do(struct errand *errand, errand_work *work, errand_step *next);
void errand_run(struct errand *errand, errand_step *next);
/* Makes sure that `folder`, a guest's path, is a folder of the workspace. NULL is the root. */
void errand_enter(struct errand *errand, const char *folder, errand_step *next);
/* After errand_enter: has the next command see the workspace, and start in that folder. */
void errand_mount_workspace(struct errand *errand, bool writable);

/* Endings. */
void errand_resolve(struct errand *errand);
void errand_reject(struct errand *errand, const struct error *error);
void errand_reject_fault(struct errand *errand);
void errand_overflow(struct errand *errand);

/* These end the errand if they return false. */
MUST_USE bool errand_read(struct errand *errand, struct span object, const struct field *fields);
MUST_USE bool errand_may_write(struct errand *errand);

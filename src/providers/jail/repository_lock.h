/*
 * Keeps a jailed program from changing the config or the hooks of the workspace's repositories, by
 * mounting the paths of workspace/git_paths.h read-only, as they are when the program starts.
 */
#pragma once

#include <sys/types.h>

#include "base/work_thread.h"
#include "providers/workspace/fault.h"

struct repository_lock;

enum repository_user {
    USER_COMMAND, /* runs any program, and is always restricted */
    /* These two may write the config in a `.git`, unless a command is running in the workspace. */
    USER_GIT,          /* changes no working file, so it needs no mounts */
    USER_GIT_CHECKOUT, /* changes working files, among which there may be hooks */
};

/*
 * Runs on `thread`, which the other functions use too. It waits while an unrestricted git is
 * running in the workspace, and then plans the mounts. Sets `*lock` even on failure.
 */
MUST_USE bool repository_lock_take(struct repository_lock **lock, struct work_thread *thread,
                                   const char *workspace_folder, enum repository_user user,
                                   const atomic_bool *cancelled, struct fault *fault);
/*
 * Adds the mounts to the jail whose first process is `init`, and then sends a byte to `gate`. If
 * that fails, the jail is killed. False, with nothing done, if `lock` is NULL or has no mounts.
 */
bool repository_lock_apply(struct repository_lock *lock, pid_t init, int gate);
/*
 * Blocks until the jail's last process has gone, and then releases the lock. It fails if the jail
 * could not be restricted.
 */
bool repository_lock_release(struct repository_lock *lock, struct fault *fault);
/* Releases the lock on its thread if need be, and then frees it. Takes NULL too. */
void repository_lock_free(struct repository_lock *lock);

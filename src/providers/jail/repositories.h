/*
 * Keeps a command from changing the config or the hooks of the workspace's repositories, which the
 * user's own git would run outside the jail. It covers each `.git` that is there when the command
 * starts, with its submodules and linked working trees.
 */
#pragma once

#include <sys/types.h>

#include "base/work_thread.h"
#include "providers/workspace/fault.h"

struct repository_lock;

enum repository_user {
    USER_COMMAND, /* runs any program, and is always restricted */
    USER_GIT,     /* may write a config, unless a command is running in the workspace */
};

/*
 * Blocks while an unrestricted git is running in the workspace, and then finds the repositories.
 * Sets `*lock` even on failure, unless memory ran out.
 */
MUST_USE bool repository_lock_take(struct repository_lock **lock, const char *workspace_folder,
                                   enum repository_user user, const atomic_bool *cancelled,
                                   struct fault *fault);
/*
 * Restricts the jail whose first process is `init`, on `thread`, and then sends a byte to `gate`.
 * If that fails, the jail is killed. False, with nothing done, if no restriction is needed.
 */
bool repository_lock_apply(struct repository_lock *lock, struct work_thread *thread, pid_t init,
                           int gate);
/*
 * Blocks until the jail's last process has gone, and then releases the lock. It fails if the jail
 * could not be restricted.
 */
bool repository_lock_release(struct repository_lock *lock, struct fault *fault);
/* Releases the lock on `thread` if need be, and then frees it. Takes NULL too. */
void repository_lock_free(struct repository_lock *lock, struct work_thread *thread);

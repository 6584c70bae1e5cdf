/* One command in a jail, with all the processes that it starts. */
#pragma once

#include "providers/jail/jail.h"
#include "providers/jail/repository_lock.h"
#include "providers/jail/tail.h"

struct jail_process;

struct jail_command {
    struct texts argv;
    struct texts arguments; /* more for bubblewrap: mounts, variables, the folder to start in */
    struct buf input;
    /* These two are borrowed. */
    const char *workspace_folder;         /* set if the command may write to the workspace */
    struct repository_lock *repositories; /* applied before the command starts; or NULL */
    double timeout_ms;                    /* 0 for none */
    size_t max_output;                    /* of each stream */
};

enum stop_cause {
    STOP_NONE,
    STOP_TIMEOUT,
    STOP_MEMORY,
    STOP_PROCESSES,
    STOP_DISK,
};

struct outcome {
    const struct error *failure; /* if not NULL, why the command never ran */
    int exit_code;               /* as a shell gives it; 124 after a timeout */
    enum stop_cause stopped;
    struct tail output, errors;
};

/* Called once, when the command has ended. It may free the process, and with it the outcome. */
typedef void jail_process_callback(void *owner, const struct outcome *outcome);

/* The jail must outlive the process; the command need not. */
struct jail_process *jail_process_start(const struct jail *jail, const struct jail_command *command,
                                        jail_process_callback *on_done, void *owner,
                                        struct error *error);
/* Kills whatever still runs. No callback follows. */
void jail_process_free(struct jail_process *process);

void command_free(struct jail_command *command);
/* "timeout", "memory", "processes" or "disk"; NULL for STOP_NONE. */
const char *stop_cause_name(enum stop_cause cause);

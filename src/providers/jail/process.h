/* One command in a jail, with all the processes that it starts. */
#pragma once

#include "providers/jail/jail.h"
#include "providers/jail/tail.h"

struct jail_process;

struct command {
    struct texts argv;
    struct texts arguments; /* more for bubblewrap: mounts, variables, the folder to start in */
    struct buf input;
    const char *workspace_folder; /* borrowed; set if the command may write to the workspace */
    double timeout_ms;            /* 0 for none */
    size_t max_output;            /* of each stream */
};

enum stop_cause {
    STOP_NONE,
    STOP_TIMEOUT,
    STOP_MEMORY,
    STOP_PROCESSES,
    STOP_DISK,
};

struct outcome {
    const struct error *failure; /* if not NULL, why it never ran */
    int exit_code;               /* as a shell gives it; 124 after a timeout */
    enum stop_cause stopped;
    struct tail output, errors;
};

struct jail_process_handler {
    /* Called once, when the command has ended. It may free the process, and with it the outcome. */
    void (*on_done)(void *owner, const struct outcome *outcome);
    /*
     * Optional. The jail's first process exists, and the command has yet to start. Return true to
     * hold it back, and then start it by sending a byte to a copy of `gate`, or kill `init`.
     */
    bool (*before_start)(void *owner, pid_t init, int gate);
};

/* The jail and the handler must outlive the process; the command need not. */
struct jail_process *jail_process_start(const struct jail *jail, const struct command *command,
                                        const struct jail_process_handler *handler, void *owner,
                                        struct error *error);
/* Kills whatever still runs. No callback follows. */
void jail_process_free(struct jail_process *process);

void command_free(struct command *command);
/* "timeout", "memory", "processes" or "disk"; NULL for STOP_NONE. */
const char *stop_cause_name(enum stop_cause cause);

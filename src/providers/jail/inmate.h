/* One command in a jail, with all the processes that it starts. */
#pragma once

#include "providers/jail/jail.h"
#include "providers/jail/tail.h"

struct inmate;

struct command {
    struct texts argv;
    struct texts arguments; /* more for bubblewrap: mounts, variables, the folder to start in */
    struct buf input;
    double timeout_ms; /* 0 for none */
    size_t max_output; /* of each stream */
};

enum stop_cause {
    STOP_NONE,
    STOP_TIMEOUT,
    STOP_MEMORY,
    STOP_PROCESSES,
};

struct outcome {
    const struct error *failure; /* if not NULL, why it never ran */
    int exit_code;               /* as a shell gives it; 124 after a timeout */
    enum stop_cause stopped;
    struct tail output, errors;
};

/* Called once, when the last process has gone. It may free the inmate, and with it the outcome. */
typedef void inmate_callback(void *owner, const struct outcome *outcome);

/* The jail must outlive it; the command need not. */
struct inmate *inmate_start(const struct jail *jail, const struct command *command,
                            inmate_callback *on_done, void *owner, struct error *error);
/* Kills whatever still runs. No callback follows. */
void inmate_free(struct inmate *inmate);

void command_free(struct command *command);
/* "timeout", "memory" or "processes"; NULL for STOP_NONE. */
const char *stop_cause_name(enum stop_cause cause);

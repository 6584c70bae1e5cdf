/* Carries out one run at the command line, with its logs, its questions and its result. */
#pragma once

#include "front/cli/command.h"
#include "service/request.h"

struct foreground_options {
    enum approval_mode approval;
    const char *resumed_id; /* NULL for a new run, which has the rest */
    struct span code;
    struct origin origin;
};

/* Takes the config. Returns the exit status that goes with the run's result. */
int foreground_run(const struct invocation *invocation, struct config *config,
                   const struct foreground_options *options);

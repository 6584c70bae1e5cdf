/* Sees one run through at the command line: its logs, its questions, and its result. */
#pragma once

#include "front/cli/command.h"
#include "run/run.h"

struct follow_options {
    enum approval_mode approval;
    bool as_json;
    /* Completes the request, and starts or resumes the run. */
    struct run *(*launch)(const struct run_context *context, struct run_request *request,
                          const void *subject, struct error *error);
    const void *subject;
};

/* Takes the config. Returns the exit status that goes with the run's result. */
int follow_run(struct config *config, const struct follow_options *options);

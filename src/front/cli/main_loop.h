/* A command's event loop, its service, and its handling of SIGINT and SIGTERM. */
#pragma once

#include "service/request.h"

struct main_loop {
    uv_loop_t loop;
    struct config *config;
    struct service *service;
    /* If set, the first signal only stops the loop. Any other signal ends the process. */
    bool stops_on_signal;

    uv_signal_t interrupt, terminate;
    bool is_stopped;
};

/* With a config it also calls main_loop_start_service. After a failure there is nothing to close.
 */
MUST_USE bool main_loop_open(struct main_loop *main, struct config *config, struct error *error);
/* Takes the config, even on failure. */
MUST_USE bool main_loop_start_service(struct main_loop *main, struct config *config,
                                      struct error *error);
/* Runs the loop until main_loop_stop is called. It may be run again. */
void main_loop_run(struct main_loop *main);
/* After a signal, the next one ends the process, unless this is called. */
void main_loop_catch_signals(struct main_loop *main);
/* Takes a struct main_loop, so that it can serve as a callback. */
void main_loop_stop(void *main);
/* Aborts the runs that are left, and waits for the child processes to end. */
void main_loop_close(struct main_loop *main);

/* Copies of stdin and stdout to serve on, so that nothing opened later takes a standard number. */
MUST_USE bool copy_stdio(int *input, int *output, struct error *error);

/* For a server: its connections and workers need more than the usual soft limit allows. */
void raise_descriptor_limit(void);

/* What a command that needs a supervisor stands on: a loop, and a way to hear of SIGINT and
 * SIGTERM. */
#pragma once

#include "supervisor/supervisor.h"

struct session {
    uv_loop_t loop;
    struct config *config;
    struct supervisor *supervisor;
    /* Optional. Should bring the work to an end. A second signal ends the process at once. */
    void (*on_signal)(void *owner);
    void *owner;

    uv_signal_t interrupt, terminate;
    bool stopped;
};

/*
 * Takes the config, even on failure; without one it opens no supervisor. After a failure there is
 * nothing to close.
 */
MUST_USE bool session_open(struct session *session, struct config *config, struct error *error);
/* Runs the loop until session_stop is called. It may be run again. */
void session_run(struct session *session);
void session_stop(struct session *session);
/* Every run must be done. Waits for the child processes to end. */
void session_close(struct session *session);

/* Copies of stdin and stdout to serve on, so that nothing opened later takes a standard number. */
MUST_USE bool session_copy_stdio(int *input, int *output, struct error *error);

/* For a server: its connections and workers need more than the usual soft limit allows. */
void session_raise_descriptor_limit(void);

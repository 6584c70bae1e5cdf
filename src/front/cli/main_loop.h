/* A command's event loop, its service, and its handling of SIGINT and SIGTERM. */
#pragma once

#include "base/channel.h"
#include "service/request.h"

struct main_loop {
    uv_loop_t loop;
    struct service *service; /* NULL until there is a config. The main loop closes it */
    /* If set, the first signal only stops the loop. Any other signal ends the process. */
    bool stops_on_signal;

    uv_signal_t interrupt, terminate;
    bool is_stopped;
};

/* With a config, which must outlive it, it opens the service. A failure leaves nothing to close. */
MUST_USE bool main_loop_open(struct main_loop *main, const struct config *config,
                             struct error *error);
/* Runs the loop until main_loop_stop is called. It may be run again. */
void main_loop_run(struct main_loop *main);
/* After a signal, the next one ends the process, unless this is called. */
void main_loop_catch_signals(struct main_loop *main);
/* Takes a struct main_loop, so that it can serve as a callback. */
void main_loop_stop(void *main);
/* Aborts the runs that are left, and waits for the child processes to end. */
void main_loop_close(struct main_loop *main);

/* Runs the loop until the servers have listed their tools. Returns the config's run request. */
struct run_request main_loop_await_servers(struct main_loop *main, struct api_timeouts timeouts);
/* A channel on copies of stdin and stdout, so that closing it frees no standard number. */
struct channel *main_loop_open_stdio(struct main_loop *main, const struct channel_handler *handler,
                                     void *owner, struct error *error);

/* For a server: its connections and workers need more than the usual soft limit allows. */
void raise_descriptor_limit(void);

/* Opens what a config asks for, on one loop: the pool, the store and the providers. */
#pragma once

#include "config/config.h"
#include "run/run.h"

struct supervisor {
    struct run_context context;
    struct results *results; /* values that a front has kept for `hutch.result` */

    /* Those in force. The servers and APIs come first, in the config's order. */
    const struct config *config;
    struct provider **providers;
    size_t provider_count;

    struct list generations; /* one for each config that is still in use, oldest first */
    bool may_be_writing;     /* set by each call of a tool that can write; reload.h clears it */
};

/* Starts the pool and the servers, and waits for neither. The config must outlive it. */
struct supervisor *supervisor_open(uv_loop_t *loop, const struct config *config,
                                   struct error *error);
/* Every run must be done first. The loop then runs dry, once the child processes are gone. */
void supervisor_close(struct supervisor *supervisor);

/* A request with the config's caps, policy and providers, for the caller to complete. */
struct run_request supervisor_request(const struct supervisor *supervisor);
/* Replaces what came from the config in a request that was made from an earlier config. */
void supervisor_update_request(const struct supervisor *supervisor, struct run_request *request);

/*
 * Puts another config in force, and takes it, even on failure. The pool, the store and each
 * provider whose settings are the same carry on. Runs that have begun keep what they were given,
 * but a call of theirs that the new config would not let through is refused.
 */
MUST_USE bool supervisor_reconfigure(struct supervisor *supervisor, struct config *config,
                                     struct error *error);
/* Frees what only earlier configs needed. No request made from one of them may be in use. */
void supervisor_release_old(struct supervisor *supervisor);

/* Opens what a config asks for, on one loop: the pool, the store and the providers. */
#pragma once

#include "config/config.h"
#include "run/run.h"

struct capabilities;

struct supervisor {
    const struct config *config;
    struct run_context context;
    struct provider **providers;
    size_t provider_count;
    struct capabilities *capabilities; /* what some of the providers share */
};

/* Starts the pool and the servers, and waits for neither. The config must outlive it. */
struct supervisor *supervisor_open(uv_loop_t *loop, const struct config *config,
                                   struct error *error);
/* Every run must be done first. The loop then runs dry, once the child processes are gone. */
void supervisor_close(struct supervisor *supervisor);

/* A request with the config's caps, policy and providers, for the caller to complete. */
struct run_request supervisor_request(const struct supervisor *supervisor);

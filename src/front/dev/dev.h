/* Serves a Worker over HTTP, with loader bindings. docs/workers.md describes it. */
#pragma once

#include "loader/loader.h"
#include "providers/network/policy.h"

struct dev;

/* What it points to must outlive the server. */
struct dev_options {
    const char *config_path; /* of a wrangler.json */
    const char *host;
    int port;
    const struct texts *names;    /* Host headers to accept besides addresses and localhost */
    struct network_policy policy; /* taken, even on failure */
    struct loader_options loader;
};

/* Prints where it listens, once the Worker has been loaded. */
struct dev *dev_open(uv_loop_t *loop, struct dev_options *options, struct error *error);
/* The loop then runs dry, once the child processes are gone. */
void dev_close(struct dev *dev);

/* JSON-RPC on a pair of descriptors: many runs at once, with host functions in the client. */
#pragma once

#include "supervisor/supervisor.h"

struct rpc;

struct rpc_options {
    int read_fd, write_fd; /* taken */
    int describe_fd;       /* taken: a socket that serves `describe` too, or -1 */
    /* Gives the config, for the server to own, if the client sends none. */
    struct config *(*load_config)(void *owner, struct error *error);
    /* The server has freed itself. The loop runs dry, once its child processes are gone. */
    void (*on_closed)(void *owner, bool succeeded);
    void *owner;
};

/* Serves until the input ends. docs/rpc.md has the protocol. */
struct rpc *rpc_open(uv_loop_t *loop, const struct rpc_options *options, struct error *error);
/* Aborts every run, sends the results, and closes. */
void rpc_stop(struct rpc *rpc);

/* The connection of `hutch rpc` to its client, and its methods. docs/rpc.md has the protocol. */
#pragma once

#include "front/cli/main_loop.h"
#include "jsonrpc/jsonrpc.h"
#include "loader/peer.h"
#include "providers/host_calls.h"

/* Private to functions.c. */
struct rpc_functions {
    struct host_set *modules;
    struct provider **providers; /* the config's, and the modules */
    struct list sets;            /* of struct named_set */
    size_t set_count;
    struct host_calls calls;
};

struct rpc {
    struct main_loop main; /* its service starts with the first request that needs it */
    const struct args *args;
    struct config *config;
    struct service_client client; /* with the config's providers, and the client's modules */
    struct channel *channel;
    /* An optional socket for `describe`, which a client can block on while its runs go on. */
    struct channel *describe_channel;
    int describe_fd; /* until that channel is opened, and otherwise -1 */
    struct buf out;  /* the message being written */
    bool is_stopping, has_failed;

    struct rpc_functions functions;
    struct peer workers; /* private to workers.c; it has no loader until the client loads one */
};

/* A request that was given to the service. */
struct rpc_request {
    struct service_request service;
    struct rpc *rpc;
    struct channel *channel; /* that it came on */
    struct buf id;           /* as JSON */
    bool reports_calls, has_asked;
};

/* A method that is not the service's. The server sends its result, unless it fails. */
typedef bool rpc_method(struct rpc *rpc, struct span params, struct error *error);

/* server.c */
/* Ends the message that is in `out`, sends it, and empties the buffer. */
void rpc_send(struct rpc *rpc, struct channel *channel);
/* The same on the main channel, after ending the object of its params or result. */
void rpc_send_object(struct rpc *rpc);
void rpc_send_error(struct rpc *rpc, struct channel *channel, struct span id,
                    const struct error *error);
void rpc_stop(struct rpc *rpc);

/* functions.c */
void rpc_functions_init(struct rpc_functions *functions);
void rpc_functions_destroy(struct rpc_functions *functions);
rpc_method rpc_define, rpc_forget;
/* Gives the request the set that its `functions` param names, if that is a name. */
void rpc_resolve_set(struct rpc *rpc, struct service_request *request);
/* Fills in `client`. `modules` is the list that `initialize` gave, or absent. */
MUST_USE bool rpc_define_modules(struct rpc *rpc, struct span modules, struct error *error);
/* Settles the call that has the reply's id, or fails it with `problem`. False if there is none. */
bool rpc_settle_call(struct rpc *rpc, const struct jsonrpc_message *reply, const char *problem);

/* requests.c */
rpc_method rpc_cancel, rpc_decide;
MUST_USE bool rpc_submit(struct rpc *rpc, struct channel *channel, enum service_method method,
                         const struct jsonrpc_message *message, struct error *error);

/* workers.c */
rpc_method rpc_workers;
void rpc_close_workers(struct rpc *rpc);

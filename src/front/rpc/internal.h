/* What the files of `hutch rpc` share. docs/rpc.md has the protocol. */
#pragma once

#include "base/channel.h"
#include "front/cli/main_loop.h"
#include "jsonrpc/jsonrpc.h"
#include "providers/host_calls.h"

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

    struct host_set *modules;
    struct provider **providers;
    struct list sets;     /* of struct named_set */
    struct list requests; /* of struct rpc_request */
    struct host_calls calls;
    struct peer *workers; /* NULL until the client loads one */
    bool is_stopping, has_failed;
};

/* A request that was given to the service. */
struct rpc_request {
    struct service_request service;
    struct list link;
    struct rpc *rpc;
    struct channel *channel; /* that it came on */
    struct buf id;           /* as JSON */
    bool reports_calls, has_asked;
};

/* A method answers its request, now or later, or returns false to have it refused. */
typedef bool rpc_method(struct rpc *rpc, const struct jsonrpc_message *message,
                        struct error *error);

/* server.c */
/* Ends the message that is in `out`, sends it, and empties the buffer. */
void rpc_send(struct rpc *rpc, struct channel *channel);
/* The same on the main channel, after ending the object of its params or result. */
void rpc_send_object(struct rpc *rpc);
void rpc_send_null(struct rpc *rpc, struct span id);
void rpc_send_error(struct rpc *rpc, struct channel *channel, struct span id,
                    const struct error *error);
void rpc_stop(struct rpc *rpc);

/* functions.c */
rpc_method rpc_define, rpc_forget;
/* Gives the request the set that its `functions` param names, if that is a name. */
void rpc_resolve_set(struct rpc *rpc, struct service_request *request);
/* Fills in `client`. `modules` is the list that `initialize` gave, or absent. */
MUST_USE bool rpc_define_modules(struct rpc *rpc, struct span modules, struct error *error);
void rpc_forget_all(struct rpc *rpc);
void rpc_settle_call(struct rpc *rpc, const struct jsonrpc_message *reply);

/* requests.c */
rpc_method rpc_cancel, rpc_decide;
MUST_USE bool rpc_submit(struct rpc *rpc, struct channel *channel, enum service_method method,
                         const struct jsonrpc_message *message, struct error *error);

/* workers.c */
rpc_method rpc_workers;
void rpc_close_workers(struct rpc *rpc);

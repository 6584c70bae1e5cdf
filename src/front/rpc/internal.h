/* What the parts of the RPC server share. */
#pragma once

#include "base/channel.h"
#include "base/timer.h"
#include "front/rpc/rpc.h"
#include "jsonrpc/jsonrpc.h"
#include "providers/host.h"
#include "providers/host_tickets.h"

struct rpc {
    uv_loop_t *loop;
    struct rpc_options options;
    struct channel *channel;
    struct channel *aside; /* NULL unless the client gave a socket for `describe` */
    struct buf out;        /* the message being written */
    struct config *config;
    struct supervisor *supervisor; /* opened by the first request */
    struct run_request base;       /* with the config's providers, and the client's modules */
    struct host_set *modules;
    struct provider **providers;
    struct list sets; /* of struct named_set */
    struct list jobs; /* of struct rpc_job */
    struct host_tickets tickets;
    struct peer *workers; /* NULL until the client loads one */
    struct timer *closer;
    bool stopping, has_failed;
};

/* A request that is answered later: a run, or a wait for the servers' catalogs. */
struct rpc_job {
    struct list link;
    struct rpc *rpc;
    struct channel *channel; /* that the request came on */
    struct buf id;           /* the request's, as JSON */
    struct host_set *set;
    struct provider **providers;
    struct run_request request;
    struct run_observer observer;
    struct run *run;
    struct api_wait *wait;
    bool reports_calls, has_asked;
};

/* A method answers its request, now or later, or returns false to have it refused. */
typedef bool rpc_method(struct rpc *rpc, const struct jsonrpc_message *message,
                        struct error *error);

/* server.c */
/* Sends what is in `out`, and empties it. */
void rpc_send(struct rpc *rpc);
/* Ends the object of params or of a result, ends the message and sends it. */
void rpc_send_object(struct rpc *rpc);
void rpc_send_null(struct rpc *rpc, struct span id);
void rpc_send_error(struct rpc *rpc, struct span id, const struct error *error);
void rpc_close_if_done(struct rpc *rpc);
/* The same as those above, on either channel. */
void rpc_send_on(struct rpc *rpc, struct channel *channel);
void rpc_send_error_on(struct rpc *rpc, struct channel *channel, struct span id,
                       const struct error *error);

/* aside.c */
/* Only once the config is settled, so that no request can overtake `initialize`. */
MUST_USE bool rpc_open_aside(struct rpc *rpc, struct error *error);

/* functions.c */
rpc_method rpc_define, rpc_forget;
/* With a reference for the caller. `functions` names a set, or lists one, or is absent. */
struct host_set *rpc_resolve_set(struct rpc *rpc, struct span functions, struct error *error);
/* Fills in `base`. `modules` is the list that `initialize` gave, or absent. */
MUST_USE bool rpc_define_modules(struct rpc *rpc, struct span modules, struct error *error);
void rpc_forget_all(struct rpc *rpc);
void rpc_settle_call(struct rpc *rpc, const struct jsonrpc_message *reply);

/* jobs.c */
rpc_method rpc_run, rpc_resume, rpc_describe, rpc_cancel, rpc_decide;
MUST_USE bool rpc_describe_on(struct rpc *rpc, struct channel *channel,
                              const struct jsonrpc_message *message, struct error *error);
void rpc_abort_all(struct rpc *rpc);

/* workers.c */
rpc_method rpc_workers;
void rpc_close_workers(struct rpc *rpc);

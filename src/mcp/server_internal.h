/* Shared by server.c (a client's messages), request.c (what is sent back) and relay.c. */
#pragma once

#include "base/list.h"
#include "mcp/server.h"

/* The key of our one question in `inputRequests` and `inputResponses`. */
#define MCP_QUESTION_KEY "question"

struct mcp_server {
    struct mcp_server_options options;
    struct mcp_peer peer;
    struct list requests, questions;
    size_t request_count;
    int64_t last_question_id;
};

/* Collects the replies to a batch, which leave together. */
struct mcp_batch {
    struct mcp_server *server;
    struct buf replies;
    size_t holds; /* one for each open request, and one while the batch is being read */
};

struct mcp_request {
    struct list link;
    struct mcp_server *server;
    struct mcp_batch *batch; /* or NULL */
    struct mcp_peer peer;
    char *id;             /* JSON */
    char *progress_token; /* JSON, or NULL */
    double progress;
    bool is_cacheable; /* the modern era wants its result to say for how long */
    bool is_subscription;
    unsigned lists;             /* a bit for each mcp_list that the subscription follows */
    void (*cancel)(void *data); /* or NULL */
    void *data;
};

struct mcp_question {
    struct list link;
    struct mcp_server *server;
    int64_t id;
    mcp_answer_handler *on_answer;
    void *data;
};

/* Sends a request to a legacy client. NULL if memory ran out. */
struct mcp_question *mcp_server_ask(struct mcp_server *server, const char *method,
                                    struct span params, mcp_answer_handler *on_answer, void *data);
/* Frees the question, and gives its asker the answer. */
void mcp_question_answer(struct mcp_question *question, struct span result, struct span error);
/* Serves `tools/call`. */
void mcp_serve_call(struct mcp_request *request, struct span params);

/* A legacy client has sent its handshake, or a modern one any request. */
void mcp_relay_introduce(struct mcp_relay *relay, struct mcp_server *server, bool is_modern,
                         struct span capabilities);
/* Asks a legacy client for its roots, if it has any. */
void mcp_relay_ask_roots(struct mcp_relay *relay);
/*
 * Takes the answers that are meant for the relay out of `call`. False if the call must not be
 * served yet, since the client's roots are unknown: the relay has then taken the request over.
 */
bool mcp_relay_admit_call(struct mcp_relay *relay, struct mcp_request *request, struct span params,
                          struct mcp_tool_call *call);

/* NULL if memory ran out. `meta` is the `_meta` of its params. */
struct mcp_request *mcp_request_new(struct mcp_server *server, struct mcp_batch *batch,
                                    struct span id, struct span meta);
/* Ends the request with no reply, after calling its `cancel`. */
void mcp_request_cancel(struct mcp_request *request);

/* `members` are as for jsonrpc_write_notification. Without memory, nothing is sent. */
void mcp_server_notify(struct mcp_server *server, const char *method, const struct buf *members);
/* Sends a whole reply, or adds it to `batch` unless that is NULL. */
void mcp_server_reply(struct mcp_server *server, struct mcp_batch *batch, const struct buf *message,
                      int status);
void mcp_batch_release(struct mcp_batch *batch);

/* Shared by server.c, which reads a client's messages, request.c, which answers them, and relay.c.
 */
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
    bool cacheable;
    bool subscription;
    unsigned lists;             /* a bit for each mcp_list that the subscription follows */
    void (*cancel)(void *data); /* or NULL */
    void *data;
};

/* Each is JSON or absent. Both are absent if the client has left. */
typedef void mcp_reply_taker(void *data, struct span result, struct span error);

struct mcp_question {
    struct list link;
    struct mcp_server *server;
    int64_t id;
    mcp_reply_taker *take_reply; /* NULL for the service's `on_answer` */
    void *data;
};

/* Sends a request to a legacy client. NULL if memory ran out. */
struct mcp_question *mcp_server_ask(struct mcp_server *server, const char *method,
                                    struct span params, mcp_reply_taker *take_reply, void *data);
/* Frees the question, and gives its asker the answer. */
void mcp_question_answer(struct mcp_question *question, struct span result, struct span error);
/* As mcp_request_need_input, for any method. */
void mcp_request_ask_again(struct mcp_request *request, const char *method, struct span params,
                           struct span state);

/* A legacy client has sent its handshake, or a modern one any request. */
void mcp_relay_introduce(struct mcp_relay *relay, struct mcp_server *server, bool is_modern,
                         struct span capabilities);
/* Asks a legacy client for its roots, if it has any. */
void mcp_relay_ask_roots(struct mcp_relay *relay);
/*
 * Takes what a modern client's call brings for the relay out of `call`. False if it has ended the
 * request instead, to ask for the roots first.
 */
bool mcp_relay_admit_call(struct mcp_relay *relay, struct mcp_request *request,
                          struct mcp_tool_call *call);

/* NULL if memory ran out. `meta` is the `_meta` of its params. */
struct mcp_request *mcp_request_new(struct mcp_server *server, struct mcp_batch *batch,
                                    struct span id, struct span meta);
/* Ends the request with no reply, and tells the service if the service had it. */
void mcp_request_cancel(struct mcp_request *request);

/* Sends a notification or a request, unless writing it ran out of memory. */
void mcp_server_send(struct mcp_server *server, const struct buf *message);
void mcp_server_reply(struct mcp_server *server, struct mcp_batch *batch, const struct buf *message,
                      int status);
void mcp_batch_release(struct mcp_batch *batch);

/* Shared by server.c, which reads a client's messages, and request.c, which answers them. */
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
    void *data;
};

struct mcp_question {
    struct list link;
    struct mcp_server *server;
    int64_t id;
    void *data;
};

/* Frees the question, and gives the service its answer. */
void mcp_question_answer(struct mcp_question *question, struct span answer);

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

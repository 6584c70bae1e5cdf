/* Shared by the files of the server half, which server.h and relay.h describe. */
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

/* server.c */

/* Serves `tools/call`. */
void mcp_serve_call(struct mcp_request *request, struct span params);

/* envelope.c */

struct mcp_refusal {
    int code;
    struct error error;
    struct buf data; /* JSON, or empty; the caller frees it */
};

/*
 * `meta` is the `_meta` of the request's params, and `routing` may be NULL. `peer` comes in as the
 * handshake left it, and goes out as it holds for this request.
 */
MUST_USE bool mcp_envelope_read(const struct jsonrpc_message *request, struct span meta,
                                const struct mcp_routing *routing, struct mcp_peer *peer,
                                struct mcp_refusal *refusal);
/* Whether a client with these capabilities can show a form. */
bool mcp_can_elicit(struct span capabilities);
/* Writes the member `key`: the revisions that a request may name in its `_meta`. */
void mcp_emit_modern_revisions(struct buf *out, const char *key);

/* question.c */

/* `method` must be static. NULL if memory ran out. */
struct mcp_question *mcp_server_ask(struct mcp_server *server, bool is_modern, const char *method,
                                    struct span params, mcp_answer_handler *on_answer, void *data);
/* Ends the question whose id is that JSON. An answer that comes too late is dropped. */
void mcp_server_take_answer(struct mcp_server *server, struct span id, struct span result,
                            struct span error);
/* If a modern client's call answers a question, takes the answer out of it and returns true. */
bool mcp_server_take_carried_answer(struct mcp_server *server, struct mcp_tool_call *call);
/* Ends every question, with no answer. */
void mcp_server_end_questions(struct mcp_server *server);

/* relay.c */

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

/* request.c */

/* NULL if memory ran out. `meta` is the `_meta` of its params. */
struct mcp_request *mcp_request_new(struct mcp_server *server, struct mcp_batch *batch,
                                    struct span id, struct span meta);
/* Ends the request with no reply, after calling its `cancel`. */
void mcp_request_cancel(struct mcp_request *request);
/* Sends a notification or a request, unless writing it ran out of memory. */
void mcp_server_send(struct mcp_server *server, const struct buf *message);
/* `members` are as for jsonrpc_write_notification. */
void mcp_server_notify(struct mcp_server *server, const char *method, const struct buf *members);
/* Sends a whole reply, or adds it to `batch` unless that is NULL. */
void mcp_server_reply(struct mcp_server *server, struct mcp_batch *batch, const struct buf *message,
                      int status);
void mcp_batch_release(struct mcp_batch *batch);

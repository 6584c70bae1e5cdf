/*
 * The server half of MCP, for both eras and any transport. It answers the handshake, discovery,
 * pings, subscriptions, batches and cancellation itself, and hands the rest to a service.
 *
 * One mcp_server stands for one stdio connection, or for one HTTP POST. No callback may close it.
 */
#pragma once

#include "jsonrpc/jsonrpc.h"
#include "mcp/protocol.h"

struct mcp_relay;
struct mcp_server;
/* A request that the service has yet to answer. */
struct mcp_request;
/* A request of ours that the client has yet to answer. */
struct mcp_question;

/* Every span lasts only for the callback. */
struct mcp_tool_call {
    struct span name;      /* plain text */
    struct span arguments; /* a JSON object; `{}` if the client sent none */
    /* Set when a modern client calls again after mcp_request_need_input. Trust neither. */
    struct span state;  /* plain text */
    struct span answer; /* the elicitation's result, as JSON */
    /* Set instead if the call answers an upstream server's question: the run to wait for again. */
    struct span run_id;
};

enum mcp_list {
    MCP_TOOLS,
    MCP_PROMPTS,
};

/* The service ends each request exactly once, now or later, unless it is cancelled first. */
struct mcp_service {
    void (*list_tools)(void *owner, struct mcp_request *request);
    void (*call_tool)(void *owner, struct mcp_request *request, const struct mcp_tool_call *call);
    /* The handshake or discovery, to be ended by mcp_request_introduce. */
    void (*introduce)(void *owner, struct mcp_request *request);
    /* `prompts/get`; or `prompts/list`, if `params` are absent. */
    void (*serve_prompts)(void *owner, struct mcp_request *request, struct span params);
};

/* Each message is JSON on one line, with no line ending. */
struct mcp_outlet {
    /* A notification, or a request to the client. */
    void (*send)(void *transport, struct span message);
    /* The reply to one mcp_server_receive, with the status that HTTP would give it. */
    void (*reply)(void *transport, struct span message, int status);
};

/* What a legacy client said in its handshake. */
struct mcp_peer {
    enum mcp_revision revision; /* MCP_REVISION_UNKNOWN until then */
    bool can_elicit;
};

/* HTTP's MCP-Protocol-Version, Mcp-Method and Mcp-Name headers; NULL for one that was not sent. */
struct mcp_routing {
    const char *revision, *method, *name;
};

struct mcp_server_options {
    const struct mcp_service *service;
    void *owner;
    const struct mcp_outlet *outlet;
    void *transport;
    struct mcp_relay *relay; /* optional: gets what this client offers to the servers */
};

/* NULL if memory ran out. */
struct mcp_server *mcp_server_new(const struct mcp_server_options *options);
/* Cancels the requests that are open, and sends nothing. */
void mcp_server_free(struct mcp_server *server);

/*
 * Takes one message or batch, valid or not. `routing` is NULL unless it came over HTTP. Returns
 * whether it calls for a reply, which comes during this call, or later, or never if it is
 * cancelled.
 */
bool mcp_server_receive(struct mcp_server *server, struct span text,
                        const struct mcp_routing *routing);
/* Refuses a message that is longer than `limit` bytes, of which the transport kept the start. */
void mcp_server_refuse_long(struct mcp_server *server, struct span start, size_t limit);

/* Tells a legacy client, and each subscription of a modern one. */
void mcp_server_list_changed(struct mcp_server *server, enum mcp_list list);
/* Whether the service still owes an answer. Subscriptions do not count. */
bool mcp_server_busy(const struct mcp_server *server);

enum mcp_revision mcp_request_revision(const struct mcp_request *request);
/*
 * For a request that ends later: `cancel` is called if the client gives up or leaves. The request
 * must not be touched after it returns.
 */
void mcp_request_on_cancel(struct mcp_request *request, void (*cancel)(void *data), void *data);

/* Sent only if the client asked, and `progress` has risen. `total` may be 0, `message` absent. */
void mcp_request_progress(struct mcp_request *request, double progress, double total,
                          struct span message);

/* Whether the client can show a form to a person. */
bool mcp_request_can_elicit(const struct mcp_request *request);

/* Ends a question. Each is JSON or absent, and both are absent if the client has left. */
typedef void mcp_answer_handler(void *data, struct span result, struct span error);

/*
 * Asks a legacy client. `params` are those of `elicitation/create`, as JSON on one line. The
 * question may outlive the request: it is open until `on_answer`. NULL if memory ran out.
 */
struct mcp_question *mcp_request_elicit(struct mcp_request *request, struct span params,
                                        mcp_answer_handler *on_answer, void *data);
/* Frees the question, and tells a legacy client to close the form. NULL is ignored. */
void mcp_question_withdraw(struct mcp_question *question);
/*
 * If a relayed question waits for a modern client, ends the request with it and returns true. The
 * client then calls again, and the service finds `run_id` in that mcp_tool_call.
 */
bool mcp_request_carry_question(struct mcp_request *request, const char *run_id);

/* These end the request. */

/* `instructions` is plain text for the model, or absent. */
void mcp_request_introduce(struct mcp_request *request, struct span instructions);
/* `result` is a JSON object on one line, without `_meta`. What the era requires is added to it. */
void mcp_request_reply(struct mcp_request *request, struct span result);
/* With a jsonrpc_code, such as JSONRPC_INVALID_PARAMS for an unknown tool. */
void mcp_request_fail(struct mcp_request *request, int code, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Asks a modern client, which may then call again with its answer and the text `state`. */
void mcp_request_need_input(struct mcp_request *request, const char *method, struct span params,
                            struct span state);

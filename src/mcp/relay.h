/*
 * What a gateway's one client offers to the servers behind it: its capabilities, its roots, and
 * answers to elicitation and sampling. An mcp_server fills it in, and the servers' providers read
 * it, so it must outlive both.
 *
 * A legacy client is sent each question at once. A modern one can only be asked in the reply to one
 * of its own calls, so a question waits until the gateway has such a call to deliver it with.
 *
 * An approval holds only for one set of roots, so no call is served while they are unknown.
 */
#pragma once

#include <uv.h>

#include "base/list.h"
#include "mcp/server.h"

/* How long a client may take to list its roots, before hutch goes on without them. */
#define MCP_AWAIT_ROOTS_MS 5000

struct mcp_relay {
    /* Set by the gateway. */
    uv_loop_t *loop;
    void (*on_question)(void *owner); /* a question waits for mcp_relay_deliver */
    void *owner;

    /* For anyone to read. */
    bool is_introduced; /* the client's capabilities are known */
    bool awaits_roots;  /* the client has roots, and has yet to list the present ones */
    struct buf roots;   /* a JSON array with at least one item; or empty */
    struct list watchers;

    /* The relay's own. */
    struct mcp_server *server; /* NULL before the client has spoken, and after it has left */
    bool is_modern;
    struct buf capabilities;
    struct mcp_question *roots_question;
    struct list questions, held_calls;
    int64_t last_id;
};

/* In `watchers`, to hear when the client has introduced itself or listed its roots. */
struct mcp_relay_watcher {
    struct list link;
    void (*on_change)(struct mcp_relay_watcher *watcher);
};

/* A server's question on its way to the client. Set `on_answer`, and leave the rest zero. */
struct mcp_relayed {
    /* Ends the question, as an mcp_answer_handler does. */
    void (*on_answer)(struct mcp_relayed *relayed, struct span result, struct span error);

    struct list link;
    int64_t id; /* 0 unless it is open */
    const char *method;
    struct buf params;
    struct mcp_question *sent; /* to a legacy client */
    struct buf run_id;         /* of the run in whose call a modern client was asked */
};

void mcp_relay_init(struct mcp_relay *relay);
void mcp_relay_destroy(struct mcp_relay *relay);

/* Appends the members of a capabilities object, but for roots, for a server of that era. */
void mcp_relay_declare(const struct mcp_relay *relay, bool is_modern, struct buf *out);
/*
 * Asks the client, in the name of the server `asker`. `method` is a JSON string. False if the
 * client does not offer that, or memory ran out. `on_answer` is never called from inside.
 */
MUST_USE bool mcp_relay_ask(struct mcp_relay *relay, struct mcp_relayed *relayed, const char *asker,
                            struct span method, struct span params);
/* No answer follows. Safe on a question that is not open. */
void mcp_relayed_withdraw(struct mcp_relayed *relayed);
/* Passes a server's `notifications/elicitation/complete` on to a legacy client. */
void mcp_relay_complete(const struct mcp_relay *relay, struct span params);

/*
 * If a question waits for a modern client, ends the request with it and returns true. The client
 * then calls again, and the service finds `run_id` in that mcp_tool_call.
 */
bool mcp_relay_deliver(struct mcp_relay *relay, struct mcp_request *request, const char *run_id);

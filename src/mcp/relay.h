/*
 * What a gateway's one client offers to the servers behind it: its capabilities, its roots, and
 * answers to elicitation and sampling. An mcp_server fills it in, and the servers' providers read
 * it, so it must outlive both.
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
    void (*on_question)(void *owner); /* a question waits for mcp_request_carry_question */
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
    struct list held_calls;
};

/* In `watchers`, to hear when the client has introduced itself or listed its roots. */
struct mcp_relay_watcher {
    struct list link;
    void (*on_change)(struct mcp_relay_watcher *watcher);
};

void mcp_relay_init(struct mcp_relay *relay);
void mcp_relay_destroy(struct mcp_relay *relay);

/* Appends the members of a capabilities object, but for roots, for a server of that era. */
void mcp_relay_declare(const struct mcp_relay *relay, bool is_modern, struct buf *out);
/*
 * Asks the client, in the name of the server `asker`. `method` is a JSON string. NULL if the client
 * does not offer that, or memory ran out. `on_answer` is never called from inside.
 */
struct mcp_question *mcp_relay_ask(struct mcp_relay *relay, const char *asker, struct span method,
                                   struct span params, mcp_answer_handler *on_answer, void *data);
/* Passes a server's `notifications/elicitation/complete` on to a legacy client. */
void mcp_relay_complete(const struct mcp_relay *relay, struct span params);

/* The state of one server, shared by upstream.c (its connection) and the other files here. */
#pragma once

#include "base/admission.h"
#include "base/texts.h"
#include "mcp/client.h"
#include "mcp/pages.h"
#include "mcp/relay.h"
#include "providers/mcp/mcp.h"

/* Keeps the catalog up to date. */
struct tool_listing {
    struct buf known;         /* the JSON list that the catalog was made from: see append_summary */
    struct cache_file *cache; /* or NULL */
    struct timer *timer;      /* to list again, or else to stop holding runs and calls back */
    double ended_at;
    unsigned streak; /* listings in quick succession, with no call between them */
    unsigned failures;
    bool outdated; /* a change was announced after the present listing began */

    /* While it lists. */
    struct mcp_pending *pending;
    struct buf tools;
    struct mcp_pages pages;
    struct texts warnings;
};

/* What the server has asked of its client. */
struct questions {
    struct mcp_relay *relay; /* NULL unless a gateway's client can be asked */
    struct mcp_relay_watcher watcher;
    struct list open;
    bool offers_roots;
    struct buf roots;          /* the present result of `roots/list`, if they are offered */
    bool has_given_roots;      /* in this session, so a change must be announced */
    struct timer *roots_timer; /* while it runs, calls wait for the server to apply its roots */
};

struct upstream {
    struct provider provider;
    uv_loop_t *loop;
    const struct config *config;
    const struct server_config *server;
    char *ident;
    char *about;
    struct redactor credentials; /* all that the server is given, to be kept from programs */

    struct mcp_client *client; /* NULL between connections */
    struct timer *timer;       /* to connect, to report a slow start, and at last to free it */
    unsigned failures;         /* in a row */
    double connected_at, retry_at;
    bool closed;
    bool lacks_sign_in; /* it is down for want of a sign-in */
    struct mcp_pending *ping;
    bool unresponsive;
    struct timer *after_cancel; /* pings the server after a call was cancelled */

    struct tool_listing listing;
    struct admission admission;        /* shares maxInFlight between tenants */
    struct list tenants;               /* those that have calls here */
    struct list waiting, queued, sent; /* calls not yet admitted; admitted, but unsent; and sent */

    struct questions questions;
    struct list prompt_parts; /* the open requests of prompts.c */
    unsigned prompt_changes;
};

/* NULL if it is another kind of provider. */
struct upstream *upstream_find(struct provider *provider);
/* Keeps the server's instructions for the model. */
void upstream_set_about(struct upstream *upstream, struct span instructions);
/* Holds the handshake until the relay knows its client. Returns whether it begins now. */
bool upstream_hold_or_begin(struct upstream *upstream);
/* Drops the connection, and tries again later. */
void upstream_fail(struct upstream *upstream, const struct mcp_failure *failure);
/* Calls upstream_fail if a request's failure concerns the connection, and no call is in flight. */
void upstream_note_failure(struct upstream *upstream, const struct mcp_failure *failure);
/* Marks the server as up, with a new catalog or, for NULL, with its present one. */
void upstream_publish(struct upstream *upstream, struct catalog *catalog);
/* Asks for a connection. False if none is to be expected within a few seconds. */
bool upstream_request_connection(struct upstream *upstream);
/* Pings a server that may be stuck. If it has missed a ping, restarts it once it has no calls. */
void upstream_check_health(struct upstream *upstream);
/* The server has answered a call, so it is not stuck, and its failures are forgiven. */
void upstream_note_answer(struct upstream *upstream);

/* Also loads the cached catalog. False if memory ran out. */
MUST_USE bool listing_init(struct upstream *upstream);
void listing_destroy(struct tool_listing *listing);
void listing_start(struct upstream *upstream);
void listing_stop(struct tool_listing *listing);
void listing_on_change(struct upstream *upstream);
/* Lists again in the background if the catalog is old, as not every server announces changes. */
void listing_check_age(struct upstream *upstream);

/* False if memory ran out. */
MUST_USE bool upstream_calls_init(struct upstream *upstream);
void upstream_calls_start(struct provider *provider, struct call *call);
void upstream_calls_cancel(struct provider *provider, struct call *call);
/* Sends the admitted calls, if the server's state allows. */
void upstream_calls_dispatch(struct upstream *upstream);
/* These reject calls with `provider.problem`. The first needs the client to be closed. */
void upstream_calls_reject_sent(struct upstream *upstream);
void upstream_calls_reject_queued(struct upstream *upstream);

/* Also gives the provider its identity, which has the roots. False if memory ran out. */
MUST_USE bool questions_init(struct upstream *upstream);
/* For the mcp_client_observer. */
void questions_declare(void *owner, bool is_modern, struct buf *out);
bool questions_take_request(void *owner, const struct jsonrpc_message *request);
/* The server no longer wants an answer to its request with that id. */
void questions_take_cancellation(struct upstream *upstream, struct span id);
/* Gives the server's requests their default answers, when the calls that they were for are gone. */
void questions_dismiss(struct upstream *upstream);
/* The session has ended, and its requests with it. */
void questions_reset(struct upstream *upstream);

/* Whether the server is offered roots at all. */
bool roots_are_offered(const struct server_config *server);
/*
 * Sets `questions.roots`, and the provider's identity. A server may ask for its roots at any time,
 * even in a call that has been approved, so they count from the start. False if memory ran out.
 */
bool roots_update(struct upstream *upstream, bool *have_changed);

/* Adds `hutch.resources` and `hutch.read`. */
MUST_USE bool resources_add_functions(struct catalog *catalog, struct error *error);
/* Fails the open requests for prompts. It needs the client to be closed. */
void prompts_fail_sent(struct upstream *upstream);

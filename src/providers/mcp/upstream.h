/* The state of one server, shared by upstream.c (its life) and the other files here. */
#pragma once

#include "base/admission.h"
#include "base/texts.h"
#include "mcp/client.h"
#include "mcp/relay.h"
#include "providers/mcp/mcp.h"

/* Keeps the catalog up to date. */
struct listing {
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
    struct texts cursors; /* those seen, as JSON */
    struct texts warnings;
    unsigned pages;
};

/* What the server has asked of its client. */
struct questions {
    struct mcp_relay *relay; /* NULL unless a gateway's client can be asked */
    struct mcp_relay_watcher watcher;
    struct list open;
    size_t count;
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
    bool lacks_sign_in; /* that is why it is down */
    struct mcp_pending *ping;
    bool unresponsive;
    struct timer *after_cancel;

    struct listing listing;
    struct admission admission;        /* shares maxInFlight between tenants */
    struct list shares;                /* one for each tenant that has calls here */
    struct list waiting, queued, sent; /* calls without a place; with one, but unsent; and sent */
    size_t sent_count;

    struct questions questions;
    struct list prompt_parts; /* the open requests of prompts.c */
    unsigned prompt_changes;
};

/* NULL if it is another kind of provider. */
struct upstream *upstream_find(struct provider *provider);
/* Keeps the server's instructions for the model. */
void upstream_set_about(struct upstream *upstream, struct span instructions);
/* Holds the handshake until the relay knows its client. Returns whether it begins now. */
bool upstream_pace_handshake(struct upstream *upstream);
/* Drops the connection, and tries again later. */
void upstream_fail(struct upstream *upstream, const struct mcp_failure *failure);
/* The same if the failure of one request is the connection's, and no call would be lost by it. */
void upstream_weigh(struct upstream *upstream, const struct mcp_failure *failure);
/* It has a fresh catalog, or with NULL keeps the one that it has. */
void upstream_publish(struct upstream *upstream, struct catalog *catalog);
/* Asks for a connection. False if none is to be expected within a few seconds. */
bool upstream_expected(struct upstream *upstream);
/* A call was given up, so the server may be stuck; or it has just shown that it is not. */
void upstream_doubt(struct upstream *upstream);
void upstream_trust(struct upstream *upstream);

/* Also recalls the cached catalog. False if memory ran out. */
MUST_USE bool listing_init(struct upstream *upstream);
void listing_destroy(struct listing *listing);
void listing_start(struct upstream *upstream);
void listing_stop(struct listing *listing);
/* Whether a request may have failed like that because the server has lost our session. */
bool listing_may_tell_of_loss(const struct mcp_failure *failure);
void listing_on_change(struct upstream *upstream);
/* Lists again in the background if the catalog is old, as not every server announces changes. */
void listing_check_age(struct upstream *upstream);

/* False if memory ran out. */
MUST_USE bool upstream_calls_init(struct upstream *upstream);
void upstream_calls_start(struct provider *provider, struct call *call);
void upstream_calls_cancel(struct provider *provider, struct call *call);
/* Sends the calls that have a place, if the server's state allows. */
void upstream_calls_dispatch(struct upstream *upstream);
/* Both take their reason from `provider.problem`. The first needs the client to be closed. */
void upstream_calls_lose_sent(struct upstream *upstream);
void upstream_calls_refuse_queued(struct upstream *upstream);

/* Also gives the provider its identity, which has the roots. False if memory ran out. */
MUST_USE bool questions_init(struct upstream *upstream);
/* For the mcp_client_observer. */
void questions_declare(void *owner, bool is_modern, struct buf *out);
bool questions_take_request(void *owner, const struct jsonrpc_message *request);
/* The server no longer wants an answer to its request with that id. */
void questions_take_cancellation(struct upstream *upstream, struct span id);
/* No call is left that the server's requests could be for, so they get their default answers. */
void questions_dismiss(struct upstream *upstream);
/* The session has ended, and its requests with it. */
void questions_reset(struct upstream *upstream);

MUST_USE bool resources_add_functions(struct catalog *catalog, struct error *error);
/* Fails the open requests for prompts. It needs the client to be closed. */
void prompts_lose_sent(struct upstream *upstream);

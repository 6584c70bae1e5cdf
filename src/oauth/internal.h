/*
 * Shared inside src/oauth. A client (oauth.c) changes its tokens by a flow: a sign-in (sign_in.c),
 * a renewal (renewal.c) or a sign-out (sign_out.c). A flow is a series of steps: discovery.c,
 * registration.c and token.c, each of which makes its requests through flow.c.
 */
#pragma once

#include "oauth/oauth.h"
#include "oauth/settings.h"
#include "oauth/storage.h"
#include "oauth/syntax.h"

struct oauth {
    uv_loop_t *loop;
    unsigned references; /* the owner's, and one for each flow */
    struct url url;
    struct oauth_settings settings;
    char *authorization_url, *token_url; /* known without discovery; or NULL */
    bool is_mcp;
    struct buf login_command;
    /* The owner's. Both are NULL once it has closed the client. */
    struct redactor *credentials;
    void (*on_signed_in)(void *owner);
    void *owner;

    struct oauth_storage storage;
    struct oauth_record record;
    unsigned generation; /* counts the changes of `record` */
    struct buf header;
    struct texts secrets; /* those that are being redacted, newest first */

    char network[16]; /* where the resource is, by address_restriction; "" if it is public */
    struct saved_challenge challenge;
    bool was_refused; /* the resource has asked for a token */
    bool needs_sign_in, lacks_scope;
    int64_t refused_sign_in_ms; /* `signed_in_at_ms` of the record that did not suffice */
    struct timer *sign_in_poll;

    struct list waiters; /* the requests that wait for a token */
    struct timer *waiter_timer;
    struct renewal *renewal; /* NULL unless one is under way */
    struct buf failure;      /* why the last renewal failed, if it did */
};

void oauth_release(struct oauth *oauth);
/* Loads what another process has saved, and returns whether there was anything. */
bool oauth_reload(struct oauth *oauth);
/* Takes the record's content, and saves it. The client has the tokens even after a failure. */
MUST_USE bool oauth_save_record(struct oauth *oauth, struct oauth_record *record,
                                struct error *error);
/* Sets `network` by a response from the resource's own origin. */
void oauth_note_network(struct oauth *oauth, const struct http_response *response);
/* Releases the waiters after a renewal. `problem` is NULL unless that has failed. */
void oauth_on_renewed(struct oauth *oauth, const char *problem);

/* Ends in oauth_on_renewed, from the loop. NULL if memory ran out. */
struct renewal *renewal_start(struct oauth *oauth);
/* Nobody waits for the renewal any more. It ends now, unless a refresh token is at stake. */
void renewal_abandon(struct renewal *renewal);

/* What discovery finds out about the authorization server, beside what goes into the record. */
struct authorization_server {
    char *authorization_url, *registration_url;
    struct texts auth_methods; /* at the token endpoint */
    struct buf resource_scope; /* the resource's `scopes_supported` */
    bool has_issuer;           /* false if only its endpoints are known */
    bool is_guessed;           /* there is no metadata, so the endpoints are MCP's defaults */
    bool sends_iss, takes_metadata_documents, offers_offline_access;
};

struct flow;

struct flow_request {
    const char *url;
    const char *content_type; /* NULL for a GET */
    struct span body;
    const char *authorization; /* a whole header, or NULL */
};

/* `json` is absent unless the body is a JSON object. */
typedef void flow_reply_handler(struct flow *flow, int status, struct span json);

/*
 * A step ends by calling `on_step`, or `on_failure`, either of which may free the flow. That may
 * happen before the step's function returns, so a caller does nothing after it.
 */
struct flow {
    struct oauth *oauth;
    void (*on_step)(struct flow *flow);
    void (*on_failure)(struct flow *flow, const char *problem);

    struct oauth_record record; /* as it will be saved */
    struct authorization_server server;
    struct texts candidates; /* the URLs at which discovery looks for a document */
    size_t next_candidate;
    bool has_resource_metadata;
    bool is_grant_invalid; /* the token endpoint has refused the grant or the client for good */

    /* The request that is under way. */
    struct http_client *http;
    struct http_transfer *transfer;
    struct timer *deadline;
    flow_reply_handler *on_reply;
    char *url, *location;
    struct url target;
    bool may_redirect;
    unsigned redirects;
    int status;
    struct buf body;
};

/* Holds the client until flow_destroy, which is needed after a failure too. */
MUST_USE bool flow_init(struct flow *flow, struct oauth *oauth,
                        void (*on_failure)(struct flow *flow, const char *problem));
void flow_destroy(struct flow *flow);
/* Ends in `on_reply`, or fails the flow. */
void flow_send(struct flow *flow, const struct flow_request *request, flow_reply_handler *on_reply);
/* The message is redacted, shortened and made safe for a terminal. */
void flow_fail(struct flow *flow, const char *format, ...) PRINTF_LIKE(2, 3);
/* Fails with what an OAuth error response says. */
void flow_fail_refused(struct flow *flow, const char *what, int status, struct span json);
/* Whether a person's browser may be sent there. */
bool flow_may_open(const struct flow *flow, const char *url);

/* Fills `server`, and the record's issuer, token URL, resource and scope. */
void flow_discover(struct flow *flow, void (*on_step)(struct flow *flow));
/* Fills the record's client. `redirect_uri` is NULL for a grant without a person. */
void flow_find_client(struct flow *flow, const char *redirect_uri,
                      void (*on_step)(struct flow *flow));
/* Posts `form`, which gains the fields that authenticate the record's client. */
void flow_post_form(struct flow *flow, const char *url, struct buf *form,
                    flow_reply_handler *on_reply);
/* Fills the record's tokens. `form` has the grant's own fields, and gains the others. */
void flow_request_token(struct flow *flow, struct buf *form, void (*on_step)(struct flow *flow));

/* Replaces `*field` with a copy of `text`, which may be NULL. False if memory ran out. */
static inline bool set_text(char **field, const char *text)
{
    char *copy = text ? strdup(text) : NULL;
    free(*field);
    *field = copy;
    return copy || !text;
}

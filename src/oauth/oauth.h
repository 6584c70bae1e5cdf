/*
 * An OAuth 2.1 client for one protected resource, such as an MCP server or an HTTP API. It keeps
 * the tokens, renews them, and says when a person must sign in; oauth/sign_in.h does that part.
 * Callbacks come only from the loop, and may make any of these calls.
 *
 * The owner of an HTTP request takes three steps:
 *
 *     if (oauth_must_wait(oauth, &request->waiter))    the token is being renewed:
 *         return;                                      `on_ready` starts again from here
 *     send, with oauth_header(oauth) unless that is NULL
 *     if (oauth_take_refusal(oauth, &request->waiter, response))    for every response
 *         drop the response;                           `on_ready` sends again, or has the problem
 *
 * Each function but oauth_sign_out takes a NULL `oauth` too, which stands for a resource without
 * OAuth.
 */
#pragma once

#include "base/list.h"
#include "base/redactor.h"
#include "http/client.h"

#define OAUTH_FOLDER "oauth" /* of the tokens, under USER_STATE */

struct oauth;

/* All of it is copied, apart from `credentials`. */
struct oauth_options {
    const char *name;     /* of the config's entry. Its tokens are kept by name and URL */
    const char *url;      /* of the resource. Send the header to no other origin */
    struct span settings; /* the entry's "oauth" object, with its variables expanded; or absent */
    const char *config_path; /* for the `hutch login` command that messages show; may be NULL */
    /* Endpoints from an API's description, used unless the settings have their own; or NULL. */
    const char *authorization_url, *token_url;
    /* Follows MCP's rules for a server without metadata, and always sends `resource`. */
    bool is_mcp;
    /* Gains each token and secret. It must last until oauth_close. */
    struct redactor *credentials;
    /* Optional: a person has signed in, here or in another process, since a request needed it. */
    void (*on_signed_in)(void *owner);
    void *owner;
};

/* The state of one HTTP request that needs a token. Set `on_ready`, and zero the rest. */
struct oauth_waiter {
    /*
     * With a NULL `problem`, send the request. Otherwise it fails and has had no effect; a guest
     * may read `problem` once the owner's credentials are redacted from it.
     */
    void (*on_ready)(struct oauth_waiter *waiter, const char *problem);

    struct list link;
    unsigned generation; /* of the token that the request carries */
    unsigned refusals;
    int status; /* of the last refusal */
    bool has_waited, may_renew;
};

/* Checks what oauth_open will be given. A failure is an ERROR_INVALID that names the key. */
MUST_USE bool oauth_check_settings(const char *url, struct span settings, struct error *error);

/* Sends nothing. */
struct oauth *oauth_open(uv_loop_t *loop, const struct oauth_options *options, struct error *error);
/* Cancel its waiters first. A refresh that is under way still ends, and is saved. */
void oauth_close(struct oauth *oauth);

/* Call it before each sending. True means that `on_ready` will follow. */
bool oauth_must_wait(struct oauth *oauth, struct oauth_waiter *waiter);
/* "Authorization: Bearer ...", valid until the next call of this module; NULL without a token. */
const char *oauth_header(const struct oauth *oauth);
/* True for a 401, and a 403 that asks for more scope. It means that `on_ready` will follow. */
bool oauth_take_refusal(struct oauth *oauth, struct oauth_waiter *waiter,
                        const struct http_response *response);
/* No `on_ready` follows. Call it before a waiter is freed. */
void oauth_cancel(struct oauth_waiter *waiter);

/* Whether a request has failed for want of a sign-in, and nobody has signed in since. */
bool oauth_needs_sign_in(struct oauth *oauth);
bool oauth_is_signed_in(struct oauth *oauth);
/*
 * Forgets the tokens, for every process. To have had none is an ERROR_MISSING. It then revokes them
 * in the background, if the authorization server can, and logs a failure to do so. That goes on
 * after oauth_close, and keeps the loop running until it has ended.
 */
MUST_USE bool oauth_sign_out(struct oauth *oauth, struct error *error);

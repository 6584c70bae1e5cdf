/*
 * One sign-in by a person: the authorization code flow with PKCE. It gives a link for a browser,
 * and listens on loopback for the browser's return. Callbacks come only from the loop, and may free
 * the sign-in. A front finds the client in `provider->oauth`.
 */
#pragma once

#include "oauth/oauth.h"

struct sign_in;

struct sign_in_observer {
    /* Once. The link is http or https, and lasts as long as the sign-in. */
    void (*on_link)(void *owner, const char *link);
    /* Once, and last, within about ten minutes. With a NULL `problem`, the tokens are saved. */
    void (*on_end)(void *owner, const char *problem);
};

/* The sign-in may outlive `oauth`. A client that needs no person is an ERROR_INVALID. */
struct sign_in *sign_in_start(struct oauth *oauth, const struct sign_in_observer *observer,
                              void *owner, struct error *error);
/*
 * Takes the address at which a browser ended, for one that cannot reach this machine. An address
 * that is not this sign-in's is an ERROR_INVALID, and the sign-in goes on.
 */
MUST_USE bool sign_in_paste(struct sign_in *sign_in, const char *address, struct error *error);
/* Needed after `on_end` too. Before it, this cancels the sign-in. */
void sign_in_free(struct sign_in *sign_in);

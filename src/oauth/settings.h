/* The "oauth" object of a config's entry. docs/sign-in.md describes its keys. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum oauth_grant {
    GRANT_AUTHORIZATION_CODE,
    GRANT_CLIENT_CREDENTIALS,
    GRANT_JWT_BEARER,
};

/* A string that was not given is NULL. */
struct oauth_settings {
    enum oauth_grant grant;
    char *client_id, *client_secret, *private_key, *client_metadata_url;
    char *issuer, *authorization_url, *token_url;
    char *redirect_uri;
    int callback_port;
    char *assertion_file;
    struct buf scope;
};

static inline bool oauth_needs_person(const struct oauth_settings *settings)
{
    return settings->grant == GRANT_AUTHORIZATION_CODE;
}

/* Free the settings after a failure too. */
MUST_USE bool oauth_settings_read(struct oauth_settings *settings, struct span json,
                                  struct error *error);
void oauth_settings_free(struct oauth_settings *settings);

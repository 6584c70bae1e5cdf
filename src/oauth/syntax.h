/* The small formats of OAuth: URLs, forms, lists of scopes and WWW-Authenticate challenges. */
#pragma once

#include "base/buf.h"

/* An http or https URL, without its user, query and fragment. */
struct url {
    char *origin; /* in lower case, without a default port */
    char *host;   /* an IPv6 address has its brackets */
    char *path;   /* without a final slash, so "" for the root */
    int port;
    bool is_secure;
};

#define AUTO_URL __attribute__((cleanup(url_free)))

MUST_USE bool url_parse(struct url *url, const char *text);
void url_free(struct url *url);
/* Where a Location header leads from `base`, for the caller to free; or NULL. */
char *url_follow(const char *base, struct span location);
/* "loopback", "private" and so on, if the host shows that without a lookup; else NULL. */
const char *url_restriction(const struct url *url);

void form_append_escaped(struct buf *out, const char *text);
/* Adds a field to a form or a query. A NULL or empty value leaves it out. */
void form_add(struct buf *form, const char *name, const char *value);
/* The decoded value, for the caller to free. NULL if the field is missing or holds a NUL. */
char *form_find(struct span form, const char *name);

/* Adds those of the space-separated `words` that are new. Returns whether there were any. */
bool scope_add(struct buf *scope, const char *words);
/* The same from a JSON string or list of strings. False for any other value. */
bool scope_add_json(struct buf *scope, struct span json);

/* Without padding, as PKCE and JWTs have it. */
void base64url_append(struct buf *out, struct span bytes);

/* The parameters of a Bearer challenge (RFC 6750, RFC 9728). One that is missing is empty. */
struct bearer_challenge {
    struct buf error, scope, resource_metadata;
};

#define AUTO_CHALLENGE __attribute__((cleanup(bearer_challenge_free)))

/* Reads every WWW-Authenticate header among a response's `headers`. */
void bearer_challenge_read(struct bearer_challenge *challenge, struct span headers);
void bearer_challenge_free(struct bearer_challenge *challenge);

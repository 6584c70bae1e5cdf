/* The small formats of OAuth: lists of scopes, base64url and WWW-Authenticate challenges. */
#pragma once

#include "base/buf.h"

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

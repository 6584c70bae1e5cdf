/* The signed JWT by which a client with a private key proves who it is (RFC 7523). */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Whether `pem` is an unencrypted RSA or P-256 key, for RS256 or ES256. */
MUST_USE bool assertion_check_key(const char *pem, struct error *error);
MUST_USE bool assertion_write(struct buf *out, const char *pem, const char *client_id,
                              const char *audience, struct error *error);

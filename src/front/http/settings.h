/* The config's `http` and `tokens` sections. docs/http.md lists the keys. */
#pragma once

#include <nettle/sha2.h>

#include "base/texts.h"
#include "config/config.h"

/* The rights of whoever sends one bearer token. The token itself is not kept. */
struct token_rights {
    uint8_t digest[SHA256_DIGEST_SIZE];
    char *name;         /* for audit lines */
    char *tenant;       /* NULL on a server without tokens */
    char *const *tools; /* patterns; NULL for every tool */
    bool may_approve;
};

struct http_settings {
    struct texts hosts, origins;
    char *audit; /* "stdout", "stderr", "off", or a file's absolute path */
    size_t max_body_bytes, max_connections, client_timeout_ms, queue_timeout_ms;
    struct token_rights *tokens;
    size_t token_count;
};

/* Call http_settings_free afterwards, whatever the outcome. */
MUST_USE bool http_settings_read(struct http_settings *settings, const struct config *config,
                                 struct error *error);
void http_settings_free(struct http_settings *settings);

/* Adds a token with every tool and no tenant. NULL if memory ran out. */
struct token_rights *http_settings_add_token(struct http_settings *settings, const char *name);
void token_digest(uint8_t digest[static SHA256_DIGEST_SIZE], struct span token);

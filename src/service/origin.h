/* A run's origin: which front began it, and what that front needs to give it the same providers. */
#pragma once

#include "base/buf.h"

enum front {
    FRONT_UNKNOWN,
    FRONT_CLI,
    FRONT_MCP,
    FRONT_HTTP,
    FRONT_RPC,
    FRONT_LIBRARY,
    FRONT_IPC,
};

/* The spans are JSON, borrowed, and may be absent. An origin is stored, so it holds no secret. */
struct origin {
    enum front front;
    struct span functions; /* FRONT_HTTP: those that the client answers */
    struct span config;    /* FRONT_CLI: the config's path */
    struct span folder;    /* FRONT_CLI: the working directory */
    struct span flags;     /* FRONT_CLI: the access flags, as [{name, value}] */
};

/* The bytes are part of an idempotency key's fingerprint, so they must never change. */
void origin_emit(struct buf *out, const struct origin *origin);
struct origin origin_read(struct span json);

/*
 * Replaces secrets with "[redacted]". It finds a secret as it is, in base64 and in hex, and with
 * any of its characters escaped as in JSON, URLs or HTML. That stops a server's echo from showing
 * a secret. It cannot stop a server that means to disclose one.
 */
#pragma once

#include "base/buf.h"
#include "base/texts.h"

/* `{0}` has no secrets. */
struct redactor {
    struct texts patterns; /* `failed` is set if a secret could not be added */
    /* By byte, the patterns whose match may have it first or second: a bit for each index % 32. */
    uint32_t by_first[256], by_second[256];
};

/* Secrets may be added at any time, such as a token that has just been issued. */
void redactor_add(struct redactor *redactor, struct span secret);
/* For a secret that has stopped being one, such as a token that has long expired. */
void redactor_remove(struct redactor *redactor, struct span secret);
void redactor_free(struct redactor *redactor);

static inline bool redactor_is_empty(const struct redactor *redactor)
{
    return !redactor->patterns.count && !redactor->patterns.failed;
}

/* Each of these marks `out` as failed, and shows nothing, if a secret could not be added. */

void redact_text(const struct redactor *redactor, struct span text, struct buf *out);
/* For valid JSON, which stays valid. Returns `json` itself if it has no secret, and else `out`. */
struct span redact_json(const struct redactor *redactor, struct span json, struct buf *out);
/*
 * For text that comes in pieces. An end that may be the start of a secret waits in `held`. Finish
 * by passing `held` to redact_text.
 */
void redact_piece(const struct redactor *redactor, struct buf *held, struct span piece,
                  struct buf *out);

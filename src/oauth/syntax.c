#include "oauth/syntax.h"

#include "base/base64.h"
#include "base/scan.h"
#include "base/texts.h"
#include "http/headers.h"

enum {
    MAX_SCOPE = 8 * 1024
};

/* Scopes */

bool scope_add(struct buf *scope, const char *words)
{
    size_t before = scope->size;
    for (struct span rest = span_of(words); rest.size;) {
        struct span word = span_take_field(&rest, " ");
        if (word.size && scope->size + word.size < MAX_SCOPE && !is_one_of(word, buf_text(scope)))
            buf_printf(scope, "%s%.*s", scope->size ? " " : "", SPAN_ARGS(word));
    }
    return scope->size > before;
}

static bool add_string(struct buf *scope, struct span json)
{
    AUTO_FREE char *words = scan_text(json);
    scope_add(scope, words);
    return words != NULL;
}

bool scope_add_json(struct buf *scope, struct span json)
{
    if (scan_kind(json) != SCAN_ARRAY)
        return add_string(scope, json);
    struct span item;
    for (struct scan_cursor at = scan_enter(json); scan_next_item(&at, &item);)
        if (!add_string(scope, item))
            return false;
    return true;
}

void base64url_append(struct buf *out, struct span bytes)
{
    AUTO_BUF struct buf padded = {0};
    base64_append(&padded, bytes);
    out->failed |= padded.failed;
    for (const char *at = buf_text(&padded); *at && *at != '='; at++)
        buf_append(out, *at == '+' ? SPAN("-") : *at == '/' ? SPAN("_") : (struct span){at, 1});
}

/* Challenges */

static void skip_all(struct span *rest, const char *bytes)
{
    while (rest->size && rest->data[0] && strchr(bytes, rest->data[0]))
        *rest = span_after(*rest, 1);
}

/* A quoted string, or else a bare word: servers leave the quotes off URLs too. */
static void take_value(struct span *rest, struct buf *value)
{
    if (!span_starts_with(*rest, SPAN("\""))) {
        buf_append(value, span_take_until(rest, ", \t"));
        return;
    }
    size_t at = 1;
    for (; at < rest->size && rest->data[at] != '"'; at++) {
        at += rest->data[at] == '\\' && at + 1 < rest->size;
        buf_append_char(value, rest->data[at]);
    }
    *rest = span_after(*rest, at + 1);
}

static void keep_parameter(struct bearer_challenge *challenge, struct span name, struct span value)
{
    struct buf *field = span_is_caseless(name, "error")   ? &challenge->error
                        : span_is_caseless(name, "scope") ? &challenge->scope
                        : span_is_caseless(name, "resource_metadata")
                            ? &challenge->resource_metadata
                            : NULL;
    if (field && !field->size)
        buf_append(field, value);
}

/* A header lists schemes, each followed by its parameters. A word without "=" is a scheme. */
static void read_header(struct bearer_challenge *challenge, struct span rest)
{
    bool is_bearer = false;
    for (skip_all(&rest, ", \t"); rest.size; skip_all(&rest, ", \t")) {
        struct span word = span_take_until(&rest, "=, \t");
        skip_all(&rest, " \t");
        if (!span_starts_with(rest, SPAN("="))) {
            is_bearer = span_is_caseless(word, "Bearer");
            continue;
        }
        AUTO_BUF struct buf value = {0};
        skip_all(&rest, "= \t");
        take_value(&rest, &value);
        if (is_bearer)
            keep_parameter(challenge, word, buf_span(&value));
    }
}

void bearer_challenge_read(struct bearer_challenge *challenge, struct span headers)
{
    for (struct span name, value; http_next_header(&headers, &name, &value);)
        if (span_is_caseless(name, "WWW-Authenticate"))
            read_header(challenge, value);
}

void bearer_challenge_free(struct bearer_challenge *challenge)
{
    buf_free(&challenge->error);
    buf_free(&challenge->scope);
    buf_free(&challenge->resource_metadata);
}

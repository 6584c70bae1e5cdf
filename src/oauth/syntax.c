#include "oauth/syntax.h"

#include <ctype.h>
#include <curl/curl.h>
#include <strings.h>

#include "base/base64.h"
#include "base/scan.h"
#include "base/texts.h"
#include "http/address.h"
#include "http/client.h"

enum {
    MAX_SCOPE = 8 * 1024
};

/* URLs */

/* For the caller to free; NULL if the URL has no such part. */
static char *copy_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *value = NULL;
    curl_url_get(url, part, &value, flags);
    char *copy = value ? strdup(value) : NULL;
    curl_free(value);
    return copy;
}

static bool take_parts(struct url *url, CURLU *parsed)
{
    AUTO_FREE char *scheme = copy_part(parsed, CURLUPART_SCHEME, 0);
    AUTO_FREE char *port = copy_part(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    url->host = copy_part(parsed, CURLUPART_HOST, 0);
    url->path = copy_part(parsed, CURLUPART_PATH, 0);
    if (!port || !url->host || !url->path || !is_one_of(span_of(scheme), "http https"))
        return false;
    url->is_secure = span_is(span_of(scheme), "https");
    url->port = (int)strtol(port, NULL, 10);
    for (char *at = url->host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    for (size_t size = strlen(url->path); size && url->path[size - 1] == '/';)
        url->path[--size] = '\0';

    AUTO_BUF struct buf origin = {0};
    buf_printf(&origin, "%s://%s", scheme, url->host);
    if (url->port != (url->is_secure ? 443 : 80))
        buf_printf(&origin, ":%d", url->port);
    url->origin = buf_take(&origin);
    return url->origin != NULL;
}

bool url_parse(struct url *url, const char *text)
{
    CURLU *parsed = text ? curl_url() : NULL;
    bool is_valid = parsed && curl_url_set(parsed, CURLUPART_URL, text, 0) == CURLUE_OK &&
                    take_parts(url, parsed);
    curl_url_cleanup(parsed);
    return is_valid;
}

void url_free(struct url *url)
{
    free(url->origin);
    free(url->host);
    free(url->path);
}

char *url_follow(const char *base, struct span location)
{
    AUTO_FREE char *reference = location.size ? span_dup(location) : NULL;
    CURLU *url = reference ? curl_url() : NULL;
    bool leads_on = url && curl_url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK &&
                    curl_url_set(url, CURLUPART_URL, reference, 0) == CURLUE_OK;
    char *target = leads_on ? copy_part(url, CURLUPART_URL, 0) : NULL;
    curl_url_cleanup(url);
    return target;
}

const char *url_restriction(const struct url *url)
{
    struct address address;
    if (address_parse(span_of(url->host), &address))
        return address_restriction(address);
    const char *dot = strrchr(url->host, '.');
    return strcmp(dot ? dot + 1 : url->host, "localhost") == 0 ? "loopback" : NULL;
}

/* Forms */

void form_append_escaped(struct buf *out, const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    buf_append(out, span_of(escaped));
    out->failed |= !escaped;
    curl_free(escaped);
}

void form_add(struct buf *form, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    buf_printf(form, "%s%s=", form->size ? "&" : "", name);
    form_append_escaped(form, value);
}

static char *unescape(struct span value)
{
    AUTO_FREE char *spaced = span_dup(value);
    for (char *plus = spaced; plus && (plus = strchr(plus, '+'));)
        *plus = ' ';
    int size = 0;
    char *text = spaced ? curl_easy_unescape(NULL, spaced, 0, &size) : NULL;
    char *copy = text && strlen(text) == (size_t)size ? strdup(text) : NULL;
    curl_free(text);
    return copy;
}

static bool is_among(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

/* Takes the text before the first of `stops`, or all of it, off the front of `*rest`. */
static struct span take_until(struct span *rest, const char *stops)
{
    struct span taken = {rest->data, 0};
    while (taken.size < rest->size && !is_among(rest->data[taken.size], stops))
        taken.size++;
    *rest = span_after(*rest, taken.size);
    return taken;
}

char *form_find(struct span form, const char *name)
{
    for (; form.size; form = span_after(form, 1)) {
        struct span field = take_until(&form, "&");
        if (span_is(take_until(&field, "="), name))
            return unescape(span_after(field, 1));
    }
    return NULL;
}

/* Scopes */

bool scope_add(struct buf *scope, const char *words)
{
    size_t before = scope->size;
    for (struct span rest = span_of(words); rest.size; rest = span_after(rest, 1)) {
        struct span word = take_until(&rest, " ");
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

static bool is_named(struct span text, const char *name)
{
    return text.size == strlen(name) && strncasecmp(text.data, name, text.size) == 0;
}

static void skip_all(struct span *rest, const char *bytes)
{
    while (rest->size && is_among(rest->data[0], bytes))
        *rest = span_after(*rest, 1);
}

/* A quoted string, or else a bare word: servers leave the quotes off URLs too. */
static void take_value(struct span *rest, struct buf *value)
{
    if (!span_starts_with(*rest, SPAN("\""))) {
        buf_append(value, take_until(rest, ", \t"));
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
    struct buf *field = is_named(name, "error")               ? &challenge->error
                        : is_named(name, "scope")             ? &challenge->scope
                        : is_named(name, "resource_metadata") ? &challenge->resource_metadata
                                                              : NULL;
    if (field && !field->size)
        buf_append(field, value);
}

/* A header lists schemes, each followed by its parameters. A word without "=" is a scheme. */
static void read_header(struct bearer_challenge *challenge, struct span rest)
{
    bool is_bearer = false;
    for (skip_all(&rest, ", \t"); rest.size; skip_all(&rest, ", \t")) {
        struct span word = take_until(&rest, "=, \t");
        skip_all(&rest, " \t");
        if (!span_starts_with(rest, SPAN("="))) {
            is_bearer = is_named(word, "Bearer");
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
        if (is_named(name, "WWW-Authenticate"))
            read_header(challenge, value);
}

void bearer_challenge_free(struct bearer_challenge *challenge)
{
    buf_free(&challenge->error);
    buf_free(&challenge->scope);
    buf_free(&challenge->resource_metadata);
}

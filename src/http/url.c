#include "http/url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <microhttpd.h>

#include "base/texts.h"
#include "http/address.h"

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

const char *host_restriction(const char *host)
{
    struct address address;
    if (address_parse(span_of(host), &address))
        return address_restriction(address);
    const char *dot = strrchr(host, '.');
    return strcasecmp(dot ? dot + 1 : host, "localhost") == 0 ? "loopback" : NULL;
}

bool url_is_loopback(const char *text)
{
    AUTO_URL struct url url = {0};
    return url_parse(&url, text) && span_is(span_of(host_restriction(url.host)), "loopback");
}

bool url_is_same_origin(const char *one, const char *other)
{
    AUTO_URL struct url first = {0}, second = {0};
    return url_parse(&first, one) && url_parse(&second, other) &&
           strcmp(first.origin, second.origin) == 0;
}

char *http_resolve_url(const char *base, struct span reference)
{
    AUTO_FREE char *text = reference.size ? span_dup(reference) : NULL;
    AUTO_URL struct url parts = {0};
    CURLU *url = text ? curl_url() : NULL;
    bool is_valid = url && (!base || curl_url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK) &&
                    curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
                    take_parts(&parts, url);
    char *whole = is_valid ? copy_part(url, CURLUPART_URL, 0) : NULL;
    curl_url_cleanup(url);
    return whole;
}

char *http_redirect_within_origin(const char *url, struct span location)
{
    AUTO_FREE char *target = http_resolve_url(url, location);
    return url_is_same_origin(url, target) ? take_pointer(&target) : NULL;
}

bool http_unescape(char *segment)
{
    size_t size = MHD_http_unescape(segment);
    return size == strlen(segment);
}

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
    AUTO_FREE char *text = span_dup(value);
    for (char *plus = text; plus && (plus = strchr(plus, '+'));)
        *plus = ' ';
    return text && http_unescape(text) ? take_pointer(&text) : NULL;
}

char *form_find(struct span form, const char *name)
{
    while (form.size) {
        struct span field = span_take_field(&form, "&");
        if (span_is(span_take_field(&field, "="), name))
            return unescape(field);
    }
    return NULL;
}

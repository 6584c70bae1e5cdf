/* Headers and URLs: the part of client.h that does no I/O. */
#include <arpa/inet.h>
#include <strings.h>

#include "base/texts.h"
#include "http/client_internal.h"

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static struct span trim(struct span text)
{
    while (text.size && is_blank(text.data[0]))
        text = span_after(text, 1);
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    return text;
}

bool http_next_header(struct span *headers, struct span *name, struct span *value)
{
    while (headers->size) {
        const char *ending = memchr(headers->data, '\n', headers->size);
        struct span line = ending ? span_between(headers->data, ending) : *headers;
        *headers = span_after(*headers, line.size + 1);
        const char *colon = memchr(line.data, ':', line.size);
        if (colon) {
            *name = span_between(line.data, colon);
            *value = trim(span_after(line, name->size + 1));
            return true;
        }
    }
    return false;
}

struct span http_find_header(struct span headers, const char *name)
{
    struct span found, value;
    while (http_next_header(&headers, &found, &value))
        if (found.size == strlen(name) && strncasecmp(found.data, name, found.size) == 0)
            return value;
    return SPAN_NONE;
}

bool http_is_token(struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte <= ' ' || byte > '~' || strchr("\"(),/:;<=>?@[\\]{}", byte))
            return false;
    }
    return text.size > 0;
}

/* Copies one part of a URL; "" if it has none, or the part is too long to be real. */
static const char *url_part(CURLU *url, CURLUPart part, char text[static 300])
{
    char *value = NULL;
    curl_url_get(url, part, &value, CURLU_DEFAULT_PORT);
    size_t size = value && strlen(value) < 300 ? strlen(value) : 0;
    if (size)
        memcpy(text, value, size);
    text[size] = '\0';
    curl_free(value);
    return text;
}

CURLU *http_url_parse(const char *text, struct error *error)
{
    char scheme[300];
    CURLU *url = curl_url();
    CURLUcode status = url ? curl_url_set(url, CURLUPART_URL, text, 0) : CURLUE_OUT_OF_MEMORY;
    if (status != CURLUE_OK)
        error_as(error, ERROR_INVALID, "invalid URL: %s", curl_url_strerror(status));
    else if (strcmp(url_part(url, CURLUPART_SCHEME, scheme), "http") != 0 &&
             strcmp(scheme, "https") != 0)
        error_as(error, ERROR_INVALID, "invalid URL: it is neither http nor https");
    else
        return url;
    curl_url_cleanup(url);
    return NULL;
}

bool http_url_is_loopback(CURLU *url)
{
    char host[300];
    struct in_addr address;
    if (inet_pton(AF_INET, url_part(url, CURLUPART_HOST, host), &address) == 1)
        return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
    return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

static bool same_origin(CURLU *one, CURLU *other)
{
    static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    char mine[300], theirs[300];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strcasecmp(url_part(one, parts[i], mine), url_part(other, parts[i], theirs)) != 0)
            return false;
    return true;
}

char *http_resolve_url(const char *base, struct span reference)
{
    AUTO_FREE char *text = reference.size ? span_dup(reference) : NULL;
    CURLU *url = curl_url();
    char scheme[300], *whole = NULL;
    if (text && url && (!base || curl_url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK) &&
        curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
        is_one_of(span_of(url_part(url, CURLUPART_SCHEME, scheme)), "http https"))
        curl_url_get(url, CURLUPART_URL, &whole, 0);
    char *copy = whole ? strdup(whole) : NULL;
    curl_free(whole);
    curl_url_cleanup(url);
    return copy;
}

char *http_redirect_within_origin(const char *url, struct span location)
{
    struct error ignored;
    AUTO_FREE char *target = http_resolve_url(url, location);
    CURLU *from = http_url_parse(url, &ignored);
    CURLU *to = target ? http_url_parse(target, &ignored) : NULL;
    bool is_within = from && to && same_origin(from, to);
    curl_url_cleanup(from);
    curl_url_cleanup(to);
    return is_within ? take_pointer(&target) : NULL;
}

#include "providers/network/outgoing.h"

void outgoing_free(struct outgoing *request)
{
    buf_free(&request->url);
    buf_free(&request->body);
    texts_free(&request->headers);
}

bool method_is_safe(const char *method)
{
    return is_one_of(span_of(method), "GET HEAD OPTIONS");
}

static bool is_same_name(struct span a, struct span b)
{
    return a.size == b.size && a.size && strncasecmp(a.data, b.data, a.size) == 0;
}

struct span header_name(const char *header)
{
    return (struct span){header, strcspn(header, ":")};
}

bool token_is_one_of(struct span text, const char *names)
{
    for (struct span rest = span_of(names); rest.size;)
        if (is_same_name(text, span_take_field(&rest, " ")))
            return true;
    return false;
}

bool headers_have(const struct texts *headers, struct span name)
{
    for (size_t i = 0; i < headers->count; i++)
        if (is_same_name(header_name(headers->items[i]), name))
            return true;
    return false;
}

void headers_filter(struct texts *headers, const char *names, bool keeps_named)
{
    struct texts kept = {.failed = headers->failed};
    for (size_t i = 0; i < headers->count; i++)
        if (token_is_one_of(header_name(headers->items[i]), names) == keeps_named)
            TEXTS_ADD(&kept, headers->items[i]);
    texts_free(headers);
    *headers = kept;
}

void outgoing_add_header(struct outgoing *request, const char *name, struct span value)
{
    if (!headers_have(&request->headers, span_of(name)))
        texts_printf(&request->headers, "%s: %.*s", name, SPAN_ARGS(value));
}

void outgoing_become_get(struct outgoing *request)
{
    request->method = "GET";
    request->has_body = request->streams_body = false;
    headers_filter(&request->headers,
                   "content-type content-encoding content-language content-location", false);
}

struct span redirect_location(const struct http_response *response)
{
    int status = response->status;
    bool is_redirect = (status >= 301 && status <= 303) || status == 307 || status == 308;
    return is_redirect ? http_find_header(response->headers, "location") : SPAN_NONE;
}

/* Servers send spaces and raw UTF-8 in Location, and browsers accept them. */
bool outgoing_point_at(struct outgoing *request, struct span location)
{
    AUTO_BUF struct buf escaped = {0};
    location = span_take_until(&location, "#");
    for (size_t i = 0; i < location.size; i++) {
        unsigned char byte = (unsigned char)location.data[i];
        if (byte > ' ' && byte < 0x7F)
            buf_append_char(&escaped, (char)byte);
        else
            buf_printf(&escaped, "%%%02X", byte);
    }
    struct span reference = buf_span(location.size ? &escaped : &request->url);
    AUTO_FREE char *url = escaped.failed ? NULL : http_resolve_url(request->url.data, reference);
    if (!url)
        return false;
    buf_truncate(&request->url, 0);
    buf_append_text(&request->url, url);
    return !request->url.failed;
}

struct http_client_request outgoing_hop(const struct outgoing *request, const struct texts *headers)
{
    return (struct http_client_request){
        .method = request->method,
        .url = buf_text(&request->url),
        .headers = (const char *const *)headers->items,
        .body = request->has_body ? buf_span(&request->body) : SPAN_NONE,
        .streams_body = request->streams_body,
        .decompress = true,
        .at_most_once = !method_is_safe(request->method),
    };
}

#include "providers/network/outbound.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdio.h>
#include <strings.h>

#include "base/buf.h"

#define MAX_REDIRECTS 20

/* These belong to the connection. Host, above all, could steer added headers to another site. */
#define CONNECTION_HEADERS                                                                      \
    "host connection content-length expect keep-alive proxy-authorization proxy-connection te " \
    "trailer transfer-encoding upgrade"
#define CREDENTIAL_HEADERS "authorization cookie"
#define BODY_HEADERS "content-type content-encoding content-language content-location"

struct outbound {
    struct http_client *client;
    const struct network_policy *policy;
    const struct outbound_handler *handler;
    void *owner;

    /* The request, as the redirects so far have left it. */
    char *method;
    CURLU *parsed_url;    /* by the same parser that makes the connection */
    struct texts headers; /* the guest's, as "name: value" */
    struct buf body;
    bool has_body, streams_body;
    enum redirect_mode redirect;

    /* The present hop. */
    struct http_transfer *transfer;
    char *url;
    struct destination destination;
    struct address refused;
    unsigned redirects;
    bool never_arrived;

    struct destination origin;
    const struct network_rule *origin_rule;

    /* Set once a hop has gone to a host with credentials, since the response may echo them. */
    const struct redactor *redactor;
    struct buf held; /* the end of the body so far, if it may be the start of a credential */
    bool *is_freed;  /* for a function that goes on after it has called the owner */
};

bool outbound_is_safe(const char *method)
{
    return is_one_of(span_of(method), "GET HEAD OPTIONS");
}

static void to_lower_case(char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        text[i] = (char)tolower((unsigned char)text[i]);
}

static struct span name_of(const char *header)
{
    return (struct span){header, strcspn(header, ":")};
}

static bool has_header(const struct texts *headers, struct span name)
{
    for (size_t i = 0; i < headers->count; i++)
        if (name_of(headers->items[i]).size == name.size &&
            strncasecmp(headers->items[i], name.data, name.size) == 0)
            return true;
    return false;
}

static void drop_headers(struct texts *headers, const char *names)
{
    struct texts kept = {.failed = headers->failed};
    for (size_t i = 0; i < headers->count; i++)
        if (!is_one_of(name_of(headers->items[i]), names))
            TEXTS_ADD(&kept, headers->items[i]);
    texts_free(headers);
    *headers = kept;
}

/* For the caller to free. NULL if the URL has no such part. */
static char *url_part(CURLU *url, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    char *copy = curl_url_get(url, part, &text, flags) == CURLUE_OK ? strdup(text) : NULL;
    curl_free(text);
    return copy;
}

static bool read_destination(CURLU *url, struct destination *destination, struct error *error)
{
    AUTO_FREE char *scheme = url_part(url, CURLUPART_SCHEME, 0);
    AUTO_FREE char *user = url_part(url, CURLUPART_USER, 0);
    AUTO_FREE char *host = url_part(url, CURLUPART_HOST, 0);
    AUTO_FREE char *port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    if (!is_one_of(span_of(scheme), "http https"))
        return error_set(error, "only http and https URLs are allowed");
    if (user)
        return error_set(error, "a URL with a user name or password is not allowed");
    size_t size = host ? strlen(host) : 0;
    size -= size && host[size - 1] == '.';
    if (!port || size == 0 || size >= sizeof destination->host)
        return error_set(error, "the URL's host is malformed");
    /* Anything that a later step would decode could make it another host than the one judged. */
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)host[i] >= 0x80 ||
            !(isalnum((unsigned char)host[i]) || strchr("-_.:[]", host[i])))
            return error_set(error, "the URL's host is malformed");

    *destination = (struct destination){.secure = strcmp(scheme, "https") == 0,
                                        .port = (unsigned)strtoul(port, NULL, 10)};
    memcpy(destination->host, host, size);
    to_lower_case(destination->host, size);
    return true;
}

static bool is_same_origin(const struct destination *a, const struct destination *b)
{
    return a->secure == b->secure && a->port == b->port && strcmp(a->host, b->host) == 0;
}

/* `location` may be relative to the last hop. */
static bool set_url(struct outbound *outbound, const char *location, struct error *error)
{
    CURLU *url = outbound->parsed_url;
    if (curl_url_set(url, CURLUPART_URL, location, 0) != CURLUE_OK ||
        curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0) != CURLUE_OK)
        return error_set(error, "the URL is malformed, or is not http or https");
    free(outbound->url);
    outbound->url = url_part(url, CURLUPART_URL, 0);
    return outbound->url ? read_destination(url, &outbound->destination, error)
                         : error_no_memory(error);
}

static bool allow_address(void *owner, struct address address)
{
    struct outbound *outbound = owner;
    if (network_policy_admits(outbound->policy, &outbound->destination, address))
        return true;
    outbound->refused = address;
    return false;
}

static void on_head(void *owner, const struct http_response *response);

static void fail_for_memory(struct outbound *outbound)
{
    http_transfer_free(take_pointer(&outbound->transfer));
    outbound->handler->on_end(outbound->owner, "out of memory");
}

/* False if the outbound has ended, or has been freed. */
static bool deliver_body(struct outbound *outbound, const struct buf *bytes)
{
    if (bytes->failed) {
        fail_for_memory(outbound);
        return false;
    }
    bool is_freed = false;
    outbound->is_freed = &is_freed;
    if (bytes->size)
        outbound->handler->on_body(outbound->owner, buf_span(bytes));
    if (!is_freed)
        outbound->is_freed = NULL;
    return !is_freed; /* NOLINT(clang-analyzer-core.StackAddressEscape): then it is freed */
}

static void on_body(void *owner, struct span bytes)
{
    struct outbound *outbound = owner;
    if (!outbound->redactor) {
        outbound->handler->on_body(outbound->owner, bytes);
        return;
    }
    AUTO_BUF struct buf redacted = {0};
    redact_piece(outbound->redactor, &outbound->held, bytes, &redacted);
    deliver_body(outbound, &redacted);
}

/* `problem` is NULL if the whole response has arrived. */
static void finish(struct outbound *outbound, const char *problem)
{
    AUTO_BUF struct buf redacted = {0};
    if (outbound->redactor && problem) {
        redact_text(outbound->redactor, span_of(problem), &redacted);
        problem = buf_text(&redacted);
    } else if (outbound->redactor) {
        redact_text(outbound->redactor, buf_span(&outbound->held), &redacted);
        if (!deliver_body(outbound, &redacted))
            return;
    }
    outbound->handler->on_end(outbound->owner, problem);
}

static void on_end(void *owner, const struct http_failure *failure)
{
    struct outbound *outbound = owner;
    const char *problem = failure ? failure->message : NULL;
    outbound->never_arrived = failure && !failure->sent;
    struct error error;
    if (failure && failure->forbidden) {
        char text[INET6_ADDRSTRLEN];
        const char *restriction = address_restriction(outbound->refused);
        error_set(&error,
                  "network access to %s is not allowed: it is the %s address %s, which "
                  "network.allow must list itself",
                  outbound->destination.host, restriction ? restriction : "unknown",
                  address_format(outbound->refused, text));
        problem = error.message;
    }
    finish(outbound, problem);
}

static void on_drained(void *owner)
{
    struct outbound *outbound = owner;
    if (outbound->handler->on_drained)
        outbound->handler->on_drained(outbound->owner);
}

static const struct http_handler hop_handler = {allow_address, on_head, on_body, on_end,
                                                on_drained};

static bool start_hop(struct outbound *outbound, struct error *error)
{
    const struct network_rule *rule =
        network_policy_match(outbound->policy, &outbound->destination, error);
    if (!rule)
        return false;
    if (!outbound->origin_rule) {
        outbound->origin_rule = rule;
        outbound->origin = outbound->destination;
    }

    if (rule->headers.count && !redactor_is_empty(&outbound->policy->credentials))
        outbound->redactor = &outbound->policy->credentials;

    /* A rule's headers stay with the origin that was asked, even if the rule covers others. */
    AUTO_TEXTS struct texts headers = {0};
    if (rule != outbound->origin_rule || is_same_origin(&outbound->origin, &outbound->destination))
        texts_add_all(&headers, &rule->headers);
    for (size_t i = 0; i < outbound->headers.count; i++)
        if (!has_header(&rule->headers, name_of(outbound->headers.items[i])))
            TEXTS_ADD(&headers, outbound->headers.items[i]);
    if (headers.failed || outbound->headers.failed || outbound->body.failed || !outbound->method)
        return error_no_memory(error);

    struct http_client_request request = {
        .method = outbound->method,
        .url = outbound->url,
        .headers = (const char *const *)headers.items,
        .body = outbound->has_body ? buf_span(&outbound->body) : SPAN_NONE,
        .streams_body = outbound->streams_body,
        .decompress = true,
        .at_most_once = !outbound_is_safe(outbound->method),
    };
    outbound->transfer =
        http_transfer_start(outbound->client, &request, &hop_handler, outbound, error);
    return outbound->transfer != NULL;
}

/* Servers send spaces and raw UTF-8 in Location, and browsers accept them. */
static char *escape_location(struct span location)
{
    AUTO_BUF struct buf escaped = {0};
    for (size_t i = 0; i < location.size; i++) {
        unsigned char byte = (unsigned char)location.data[i];
        buf_printf(&escaped, byte > ' ' && byte < 0x7F ? "%c" : "%%%02X", byte);
    }
    return buf_take(&escaped);
}

/* Follows a redirect by the rules of the Fetch standard. */
static bool follow(struct outbound *outbound, int status, const char *location, struct error *error)
{
    if (outbound->redirect == REDIRECT_ERROR)
        return error_set(error, "the server redirected, and the request's redirect is \"error\"");
    if (++outbound->redirects > MAX_REDIRECTS)
        return error_set(error, "there were more than %d redirects", MAX_REDIRECTS);
    struct span method = span_of(outbound->method);
    if (status == 303 ? !span_is(method, "HEAD") : status < 303 && span_is(method, "POST")) {
        free(outbound->method);
        outbound->method = strdup("GET");
        outbound->has_body = outbound->streams_body = false;
        drop_headers(&outbound->headers, BODY_HEADERS);
    }
    if (outbound->streams_body)
        return error_set(error, "a streamed body cannot follow a redirect");

    struct destination last = outbound->destination;
    if (!set_url(outbound, location, error))
        return error_wrap(error, "after a redirect");
    if (!is_same_origin(&last, &outbound->destination))
        drop_headers(&outbound->headers, CREDENTIAL_HEADERS);
    return start_hop(outbound, error) || error_wrap(error, "after a redirect");
}

static void deliver_head(struct outbound *outbound, struct http_response response)
{
    struct outbound_head head = {&response, outbound->url, outbound->redirects > 0};
    AUTO_BUF struct buf url = {0}, reason = {0}, headers = {0};
    if (outbound->redactor) {
        redact_text(outbound->redactor, span_of(outbound->url), &url);
        redact_text(outbound->redactor, response.reason, &reason);
        redact_text(outbound->redactor, response.headers, &headers);
        head.url = buf_text(&url);
        head.is_redacted = true;
        response.reason = buf_span(&reason);
        response.headers = buf_span(&headers);
    }
    if (url.failed || reason.failed || headers.failed)
        fail_for_memory(outbound);
    else
        outbound->handler->on_head(outbound->owner, &head);
}

static void on_head(void *owner, const struct http_response *response)
{
    struct outbound *outbound = owner;
    int status = response->status;
    struct span target = http_find_header(response->headers, "location");
    bool is_redirect = (status >= 301 && status <= 303) || status == 307 || status == 308;
    if (!is_redirect || !target.data || outbound->redirect == REDIRECT_MANUAL) {
        deliver_head(outbound, *response);
        return;
    }
    AUTO_FREE char *location = escape_location(target);
    http_transfer_free(outbound->transfer);
    outbound->transfer = NULL;
    struct error error;
    if (!(location ? follow(outbound, status, location, &error) : error_no_memory(&error)))
        finish(outbound, error.message);
}

static bool copy_request(struct outbound *outbound, const struct outbound_request *request,
                         struct error *error)
{
    /* TRACE would show the guest the headers that were added. */
    static const char *const refused_methods[] = {"CONNECT", "TRACE", "TRACK"};
    for (size_t i = 0; i < COUNT_OF(refused_methods); i++)
        if (strcasecmp(request->method, refused_methods[i]) == 0)
            return error_set(error, "the method %s is not allowed", refused_methods[i]);

    const struct texts *pairs = request->headers;
    for (size_t i = 0; pairs && i + 1 < pairs->count; i += 2) {
        struct span name = span_of(pairs->items[i]);
        if (!http_is_token(name))
            return error_set(error, "a header's name is malformed");
        texts_printf(&outbound->headers, "%s: %s", name.data, pairs->items[i + 1]);
        if (!outbound->headers.failed)
            to_lower_case(outbound->headers.items[outbound->headers.count - 1], name.size);
    }
    drop_headers(&outbound->headers, CONNECTION_HEADERS);
    buf_append(&outbound->body, request->body);
    return outbound->parsed_url || error_no_memory(error);
}

struct outbound *outbound_start(struct http_client *client, const struct network_policy *policy,
                                const struct outbound_request *request,
                                const struct outbound_handler *handler, void *owner,
                                struct error *error)
{
    struct outbound *outbound = malloc(sizeof *outbound);
    if (!outbound) {
        error_no_memory(error);
        return NULL;
    }
    *outbound = (struct outbound){
        .client = client,
        .policy = policy,
        .handler = handler,
        .owner = owner,
        .method = strdup(request->method),
        .parsed_url = curl_url(),
        .has_body = request->body.data != NULL,
        .streams_body = request->streams_body,
        .redirect = request->redirect,
    };
    if (copy_request(outbound, request, error) && set_url(outbound, request->url, error) &&
        start_hop(outbound, error))
        return outbound;
    outbound_free(outbound);
    return NULL;
}

void outbound_free(struct outbound *outbound)
{
    if (!outbound)
        return;
    if (outbound->is_freed)
        *outbound->is_freed = true;
    buf_free(&outbound->held);
    http_transfer_free(outbound->transfer);
    curl_url_cleanup(outbound->parsed_url);
    texts_free(&outbound->headers);
    buf_free(&outbound->body);
    free(outbound->method);
    free(outbound->url);
    free(outbound);
}

struct http_transfer *outbound_transfer(const struct outbound *outbound)
{
    return outbound->transfer;
}

bool outbound_was_sent(const struct outbound *outbound)
{
    return outbound->redirects > 0 || !outbound->never_arrived;
}

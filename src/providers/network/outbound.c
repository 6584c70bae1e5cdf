#include "providers/network/outbound.h"

#define MAX_REDIRECTS 20

/* These belong to the connection. Host, above all, could steer added headers to another site. */
#define CONNECTION_HEADERS                                                                      \
    "host connection content-length expect keep-alive proxy-authorization proxy-connection te " \
    "trailer transfer-encoding upgrade"
#define CREDENTIAL_HEADERS "authorization cookie"

struct outbound {
    struct http_client *client;
    const struct network_policy *policy;
    const struct outbound_handler *handler;
    void *owner;

    char *first_method;
    struct outgoing request; /* the guest's, as the redirects so far have left it */
    enum redirect_mode redirect;

    /* The present hop. */
    struct http_transfer *transfer;
    struct destination destination;
    struct address refused;
    unsigned redirects;
    bool never_arrived;

    struct destination origin;
    const struct network_rule *origin_rule;

    /* Set once a hop has gone to a host with credentials, since the response may echo them. */
    const struct redactor *redactor;
    struct buf held; /* the end of the body so far, if it may be the start of a credential */
    bool *is_freed;  /* set by outbound_free, for deliver_body, whose callback may free it */
};

/* The text is read by the same parser that makes the connection. */
static bool read_destination(const char *text, struct destination *destination, struct error *error)
{
    AUTO_URL struct url url = {0};
    if (!url_parse(&url, text))
        return error_no_memory(error);
    const char *authority = strstr(text, "://") + strlen("://");
    if (authority[strcspn(authority, "@/?")] == '@')
        return error_set(error, "a URL with a user name or password is not allowed");
    /* Anything that a later step would decode could make it another host than the one judged. */
    size_t size = strspn(url.host, "abcdefghijklmnopqrstuvwxyz0123456789-_.:[]");
    bool is_plain = !url.host[size];
    size -= size && url.host[size - 1] == '.';
    if (!is_plain || size == 0 || size >= sizeof destination->host)
        return error_set(error, "the URL's host is malformed");
    *destination = (struct destination){.secure = url.is_secure, .port = (unsigned)url.port};
    memcpy(destination->host, url.host, size);
    return true;
}

static bool is_same_origin(const struct destination *a, const struct destination *b)
{
    return a->secure == b->secure && a->port == b->port && strcmp(a->host, b->host) == 0;
}

/* `location` may be relative to the last hop. */
static bool set_url(struct outbound *outbound, struct span location, struct error *error)
{
    if (!outgoing_point_at(&outbound->request, location))
        return error_set(error, "the URL is malformed, or is not http or https");
    return read_destination(outbound->request.url.data, &outbound->destination, error);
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
    const struct texts *own = &outbound->request.headers;
    for (size_t i = 0; i < own->count; i++)
        if (!headers_have(&rule->headers, header_name(own->items[i])))
            TEXTS_ADD(&headers, own->items[i]);
    if (headers.failed || own->failed || outbound->request.body.failed)
        return error_no_memory(error);

    struct http_client_request hop = outgoing_hop(&outbound->request, &headers);
    outbound->transfer = http_transfer_start(outbound->client, &hop, &hop_handler, outbound, error);
    return outbound->transfer != NULL;
}

/* Follows a redirect by the rules of the Fetch standard. */
static bool follow(struct outbound *outbound, int status, struct span location, struct error *error)
{
    if (outbound->redirect == REDIRECT_ERROR)
        return error_set(error, "the server redirected, and the request's redirect is \"error\"");
    if (++outbound->redirects > MAX_REDIRECTS)
        return error_set(error, "there were more than %d redirects", MAX_REDIRECTS);
    struct span method = span_of(outbound->request.method);
    if (status == 303 ? !span_is(method, "HEAD") : status < 303 && span_is(method, "POST"))
        outgoing_become_get(&outbound->request);
    if (outbound->request.streams_body)
        return error_set(error, "a streamed body cannot follow a redirect");

    struct destination last = outbound->destination;
    if (!set_url(outbound, location, error))
        return error_wrap(error, "after a redirect");
    if (!is_same_origin(&last, &outbound->destination))
        headers_filter(&outbound->request.headers, CREDENTIAL_HEADERS, false);
    return start_hop(outbound, error) || error_wrap(error, "after a redirect");
}

static void deliver_head(struct outbound *outbound, struct http_response response)
{
    struct outbound_head head = {&response, outbound->request.url.data, outbound->redirects > 0};
    AUTO_BUF struct buf url = {0}, reason = {0}, headers = {0};
    if (outbound->redactor) {
        redact_text(outbound->redactor, span_of(head.url), &url);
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
    struct span location = redirect_location(response);
    if (!location.data || outbound->redirect == REDIRECT_MANUAL) {
        deliver_head(outbound, *response);
        return;
    }
    http_transfer_free(take_pointer(&outbound->transfer));
    struct error error;
    if (!follow(outbound, response->status, location, &error))
        finish(outbound, error.message);
}

static bool copy_request(struct outbound *outbound, const struct outbound_request *given,
                         struct error *error)
{
    /* TRACE would show the guest the headers that were added. */
    if (token_is_one_of(span_of(given->method), "CONNECT TRACE TRACK"))
        return error_set(error, "the method %s is not allowed", given->method);
    struct outgoing *request = &outbound->request;
    const struct texts *pairs = given->headers;
    for (size_t i = 0; pairs && i + 1 < pairs->count; i += 2) {
        if (!http_is_token(span_of(pairs->items[i])))
            return error_set(error, "a header's name is malformed");
        if (!token_is_one_of(span_of(pairs->items[i]), CONNECTION_HEADERS))
            texts_printf(&request->headers, "%s: %s", pairs->items[i], pairs->items[i + 1]);
    }
    buf_append(&request->body, given->body);
    request->method = outbound->first_method = strdup(given->method);
    return request->method || error_no_memory(error);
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
        .request = {.has_body = request->body.data != NULL, .streams_body = request->streams_body},
        .redirect = request->redirect,
    };
    if (copy_request(outbound, request, error) && set_url(outbound, span_of(request->url), error) &&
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
    outgoing_free(&outbound->request);
    free(outbound->first_method);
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

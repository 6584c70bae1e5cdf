#include "providers/openapi/exchange.h"

#include "http/address.h"
#include "oauth/oauth.h"

#define MAX_REDIRECTS 10

struct exchange {
    struct exchange_options options;
    struct outgoing request; /* as the redirects so far have left it */
    exchange_handler *done;
    void *owner;
    struct oauth_waiter waiter;
    struct http_transfer *transfer;
    unsigned redirects;
    struct exchange_outcome outcome;
    struct buf reason, content_type, body;
    struct error failure;
};

static bool send_hop(struct exchange *exchange, struct error *error);

/* `problem` is NULL for a whole response. */
static void finish(struct exchange *exchange, const char *problem)
{
    struct exchange_outcome *outcome = &exchange->outcome;
    if (exchange->reason.failed || exchange->content_type.failed || exchange->body.failed)
        problem = "out of memory";
    if (problem)
        error_set(&exchange->failure, "%s", problem);
    outcome->problem = problem ? exchange->failure.message : NULL;
    outcome->was_sent |= outcome->was_redirected;
    outcome->reason = buf_span(&exchange->reason);
    outcome->content_type = buf_span(&exchange->content_type);
    outcome->body = buf_span(&exchange->body);
    http_transfer_free(take_pointer(&exchange->transfer));
    exchange->done(exchange->owner, outcome);
}

static void send_again(struct exchange *exchange)
{
    struct error error;
    if (!send_hop(exchange, &error))
        finish(exchange, error.message);
}

static void on_token(struct oauth_waiter *waiter, const char *problem)
{
    struct exchange *exchange = CONTAINER_OF(waiter, struct exchange, waiter);
    if (problem)
        finish(exchange, problem);
    else
        send_again(exchange);
}

/*
 * Points the request at the redirect's target, or returns false. A write is never sent to another
 * origin, and never turned into a read by a 301 or 302, which would report a success for nothing.
 */
static bool take_redirect(struct exchange *exchange, const struct http_response *response)
{
    struct outgoing *request = &exchange->request;
    int status = response->status;
    struct span location = redirect_location(response);
    bool only_reads = method_is_safe(request->method);
    AUTO_FREE char *last_url = location.size ? strdup(buf_text(&request->url)) : NULL;
    if (!last_url || exchange->redirects++ == MAX_REDIRECTS ||
        !outgoing_point_at(request, location))
        return false;
    bool stays = url_is_same_origin(last_url, buf_text(&request->url));
    if (!only_reads && status != 303 && !(stays && status >= 307))
        return false;

    if (!only_reads && status == 303) {
        outgoing_become_get(request);
        exchange->outcome.was_redirected = true;
    }
    if (!stays) {
        request->has_body = false;
        headers_filter(&request->headers, "Accept", true);
        exchange->options.oauth = NULL;
        exchange->options.judges_address = true;
        exchange->options.network = response->network;
    }
    return true;
}

static void on_head(void *owner, const struct http_response *response)
{
    struct exchange *exchange = owner;
    if (oauth_take_refusal(exchange->options.oauth, &exchange->waiter, response)) {
        http_transfer_free(take_pointer(&exchange->transfer));
    } else if (take_redirect(exchange, response)) {
        http_transfer_free(take_pointer(&exchange->transfer));
        send_again(exchange);
    } else {
        exchange->outcome.was_sent = true;
        exchange->outcome.status = response->status;
        exchange->outcome.network = response->network;
        buf_append(&exchange->reason, response->reason);
        buf_append(&exchange->content_type, http_find_header(response->headers, "content-type"));
    }
}

static void on_body(void *owner, struct span bytes)
{
    struct exchange *exchange = owner;
    exchange->outcome.is_too_large = exchange->body.size + bytes.size > exchange->options.max_bytes;
    if (exchange->outcome.is_too_large)
        finish(exchange, "the response is too large");
    else
        buf_append(&exchange->body, bytes);
}

static void on_end(void *owner, const struct http_failure *failure)
{
    struct exchange *exchange = owner;
    exchange->outcome.was_sent |= failure && failure->sent;
    if (failure && failure->forbidden)
        finish(exchange, "the server points to a private address, on another network than its own");
    else
        finish(exchange, failure ? failure->message : NULL);
}

static bool allow_address(void *owner, struct address address)
{
    const char *permitted = ((const struct exchange *)owner)->options.network;
    const char *network = address_restriction(address);
    return !network || (permitted && strcmp(network, permitted) == 0);
}

static bool send_hop(struct exchange *exchange, struct error *error)
{
    static const struct http_handler trusting = {NULL, on_head, on_body, on_end},
                                     judging = {allow_address, on_head, on_body, on_end};
    const struct exchange_options *options = &exchange->options;
    const struct outgoing *request = &exchange->request;
    if (oauth_must_wait(options->oauth, &exchange->waiter))
        return true;
    AUTO_TEXTS struct texts headers = {0};
    texts_add_all(&headers, &request->headers);
    if (oauth_header(options->oauth)) {
        headers_filter(&headers, "Authorization", false);
        TEXTS_ADD(&headers, oauth_header(options->oauth));
    }
    if (headers.failed || request->url.failed)
        return error_no_memory(error);
    struct http_client_request hop = outgoing_hop(request, &headers);
    hop.keeps_proxy = true;
    exchange->transfer = http_transfer_start(
        options->client, &hop, options->judges_address ? &judging : &trusting, exchange, error);
    return exchange->transfer != NULL;
}

struct exchange *exchange_start(const struct exchange_options *options, struct outgoing *request,
                                exchange_handler *done, void *owner, struct error *error)
{
    struct exchange *exchange = malloc(sizeof *exchange);
    if (!exchange) {
        outgoing_free(request);
        error_no_memory(error);
        return NULL;
    }
    *exchange = (struct exchange){*options, *request, done, owner, {.on_ready = on_token}};
    *request = (struct outgoing){0};
    if (send_hop(exchange, error))
        return exchange;
    exchange_free(exchange);
    return NULL;
}

void exchange_free(struct exchange *exchange)
{
    if (!exchange)
        return;
    oauth_cancel(&exchange->waiter);
    http_transfer_free(exchange->transfer);
    outgoing_free(&exchange->request);
    buf_free(&exchange->reason);
    buf_free(&exchange->content_type);
    buf_free(&exchange->body);
    free(exchange);
}

/* The requests of a flow. Their URLs come from a server, so each address is checked. */
#include "base/members.h"
#include "base/timer.h"
#include "base/utf8.h"
#include "oauth/internal.h"

enum {
    REQUEST_MS = 20000,
    MAX_BODY = 256 * 1024,
    MAX_REDIRECTS = 3,
    MAX_PROBLEM = 400,
};

void flow_fail(struct flow *flow, const char *format, ...)
{
    AUTO_BUF struct buf text = {0}, redacted = {0}, visible = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);

    struct redactor secrets = {0};
    for (size_t i = 0; i < flow->oauth->secrets.count; i++)
        redactor_add(&secrets, span_of(flow->oauth->secrets.items[i]));
    redactor_add(&secrets, span_of(flow->record.client_secret));
    redact_text(&secrets, buf_span(&text), &redacted);
    redactor_free(&secrets);
    utf8_append_visible(&visible, utf8_prefix(buf_span(&redacted), MAX_PROBLEM));
    flow->on_failure(flow, visible.size ? buf_text(&visible) : "out of memory");
}

void flow_fail_refused(struct flow *flow, const char *what, int status, struct span json)
{
    AUTO_BUF struct buf code = {0}, description = {0};
    MEMBERS_PICK(json, MEMBER("error", &code), MEMBER("error_description", &description));
    flow_fail(flow, "the authorization server refused %s (HTTP %d)%s%s%s%s", what, status,
              code.size ? ": " : "", buf_text(&code), description.size ? ": " : "",
              buf_text(&description));
}

/* Addresses */

/* Whether the user wrote that origin into the config, so that it may be at any address. */
static bool is_configured(const struct oauth *oauth, const struct url *target)
{
    const struct oauth_settings *settings = &oauth->settings;
    return strcmp(oauth->url.origin, target->origin) == 0 ||
           url_is_same_origin(settings->issuer, target->origin) ||
           url_is_same_origin(settings->token_url, target->origin) ||
           url_is_same_origin(settings->authorization_url, target->origin);
}

/* `network` is the target's, by address_restriction. Plain HTTP never crosses the internet. */
static bool admits(const struct oauth *oauth, const struct url *target, const char *network)
{
    if (!network)
        return target->is_secure;
    return is_configured(oauth, target) || strcmp(network, oauth->network) == 0 ||
           (strcmp(network, "private") == 0 && strcmp(oauth->network, "loopback") == 0);
}

static bool allow_address(void *owner, struct address address)
{
    const struct flow *flow = owner;
    return admits(flow->oauth, &flow->target, address_restriction(address));
}

bool flow_may_open(const struct flow *flow, const char *url)
{
    AUTO_URL struct url target = {0};
    if (!url_parse(&target, url))
        return false;
    /* The browser looks a name up for itself, so one with plain HTTP is taken to be nearby. */
    const char *network = host_restriction(target.host);
    bool is_nearby = !network && !target.is_secure && flow->oauth->network[0];
    return is_nearby || admits(flow->oauth, &target, network);
}

static void fail_forbidden(struct flow *flow)
{
    flow_fail(flow,
              "hutch does not follow the server's metadata to %s, which is either a private "
              "address or plain HTTP on the internet. To allow a private one, name it in "
              "\"oauth\": {\"issuer\": ...}",
              flow->target.origin);
}

/* Requests */

static void end_request(struct flow *flow)
{
    timer_stop(flow->deadline);
    http_transfer_free(take_pointer(&flow->transfer));
    http_client_free(take_pointer(&flow->http));
}

static void on_head(void *owner, const struct http_response *response)
{
    struct flow *flow = owner;
    flow->status = response->status;
    if (strcmp(flow->target.origin, flow->oauth->url.origin) == 0)
        oauth_note_network(flow->oauth, response);
    if (flow->may_redirect && response->status / 100 == 3)
        flow->location =
            http_resolve_url(flow->url, http_find_header(response->headers, "Location"));
}

static void reply(struct flow *flow)
{
    struct error ignored;
    AUTO_BUF struct buf body = buf_move(&flow->body);
    flow->redirects = 0;
    end_request(flow);
    struct span json = utf8_without_bom(buf_span(&body));
    bool is_object = scan_validate(json, 0, &ignored) && scan_kind(json) == SCAN_OBJECT;
    flow->on_reply(flow, flow->status, is_object ? json : SPAN_NONE);
}

/* A long body counts as no JSON: it may be a web page that the server gives for every path. */
static void on_body(void *owner, struct span bytes)
{
    struct flow *flow = owner;
    buf_append(&flow->body, bytes);
    if (flow->body.size > MAX_BODY) {
        buf_free(&flow->body);
        reply(flow);
    }
}

static void on_end(void *owner, const struct http_failure *failure)
{
    struct flow *flow = owner;
    AUTO_FREE char *location = take_pointer(&flow->location);
    if (failure && failure->forbidden)
        fail_forbidden(flow);
    else if (failure)
        flow_fail(flow, "cannot reach %s: %s", flow->target.origin, failure->message);
    else if (location && flow->redirects++ < MAX_REDIRECTS)
        flow_send(flow, &(struct flow_request){location}, flow->on_reply);
    else
        reply(flow);
}

static void on_deadline(void *owner)
{
    struct flow *flow = owner;
    end_request(flow);
    flow_fail(flow, "%s did not answer in time", flow->target.origin);
}

/* Each request has a new connection, so that a dead one cannot cost a single-use token. */
static bool start_request(struct flow *flow, const struct flow_request *request, bool is_checked,
                          struct error *error)
{
    static const struct http_handler checked = {allow_address, on_head, on_body, on_end};
    static const struct http_handler unchecked = {NULL, on_head, on_body, on_end};
    const char *headers[] = {"Accept: application/json", request->content_type,
                             request->authorization, NULL};
    struct http_client_request whole = {
        .method = request->content_type ? "POST" : "GET",
        .url = flow->url,
        .headers = headers,
        .body = request->body,
        .keeps_proxy = flow->target.is_secure,
    };
    flow->http = http_client_new(flow->oauth->loop);
    if (!flow->http)
        return error_no_memory(error);
    flow->transfer =
        http_transfer_start(flow->http, &whole, is_checked ? &checked : &unchecked, flow, error);
    return flow->transfer != NULL;
}

static void forget_request(struct flow *flow)
{
    end_request(flow);
    free(take_pointer(&flow->url));
    free(take_pointer(&flow->location));
    url_free(&flow->target);
    flow->target = (struct url){0};
    buf_free(&flow->body);
}

void flow_send(struct flow *flow, const struct flow_request *request, flow_reply_handler *on_reply)
{
    forget_request(flow);
    flow->on_reply = on_reply;
    flow->may_redirect = !request->content_type;
    if (!set_text(&flow->url, request->url) || !url_parse(&flow->target, flow->url)) {
        flow_fail(flow, "the server's metadata has an invalid URL: %s", request->url);
        return;
    }
    /* A GET from the resource's own origin needs no check, since the config names that origin. */
    bool is_checked =
        request->content_type || strcmp(flow->target.origin, flow->oauth->url.origin) != 0;
    /* A proxy looks names up for itself, so what a host shows of its address is checked here. */
    const char *network = host_restriction(flow->target.host);
    struct error error;
    if (is_checked && network && !admits(flow->oauth, &flow->target, network))
        fail_forbidden(flow);
    else if (start_request(flow, request, is_checked, &error))
        timer_start(flow->deadline, REQUEST_MS);
    else
        flow_fail(flow, "%s", error.message);
}

bool flow_init(struct flow *flow, struct oauth *oauth,
               void (*on_failure)(struct flow *flow, const char *problem))
{
    oauth->references++;
    *flow = (struct flow){.oauth = oauth,
                          .on_failure = on_failure,
                          .deadline = timer_new(oauth->loop, on_deadline, flow)};
    return flow->deadline != NULL;
}

void flow_destroy(struct flow *flow)
{
    if (flow->deadline)
        forget_request(flow);
    timer_free(flow->deadline);
    record_free(&flow->record);
    texts_free(&flow->candidates);
    free(flow->server.authorization_url);
    free(flow->server.registration_url);
    texts_free(&flow->server.auth_methods);
    buf_free(&flow->server.resource_scope);
    oauth_release(flow->oauth);
}

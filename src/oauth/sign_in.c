#include "oauth/sign_in.h"

#include "base/clock.h"
#include "base/random.h"
#include "base/sha256.h"
#include "base/timer.h"
#include "http/server.h"
#include "oauth/internal.h"

enum {
    PERSON_MS = 10 * 60 * 1000,
    LAST_PAGE_MS = 1000, /* for the browser to get the page that tells the outcome */
};

#define PAGE_HEADERS                                                                  \
    SPAN("Content-Type: text/plain; charset=utf-8\nX-Content-Type-Options: nosniff\n" \
         "Cache-Control: no-store\nConnection: close\n")

enum sign_in_phase {
    STARTING,
    PREPARING, /* discovery and registration */
    WAITING,   /* for the person */
    REDEEMING, /* the code */
    ENDING,
    ENDED,
};

struct sign_in {
    struct flow flow;
    const struct sign_in_observer *observer;
    void *owner;
    enum sign_in_phase phase;
    struct timer *timer;
    char state[33], verifier[65];
    struct buf redirect_uri, link;
    struct buf problem; /* empty if it has succeeded */

    struct http_server *listener;  /* NULL if the redirect can only be pasted */
    struct http_exchange *browser; /* the request that brought the redirect, until it is answered */
};

static struct sign_in *sign_in_of(struct flow *flow)
{
    return CONTAINER_OF(flow, struct sign_in, flow);
}

/* The end */

static void on_last_page_sent(void *owner)
{
    struct sign_in *sign_in = owner;
    if (sign_in->phase == ENDING)
        timer_start(sign_in->timer, 0);
}

/* The timer tells the observer, which could not free the listener inside that one's callbacks. */
static void end(struct flow *flow, const char *problem)
{
    struct sign_in *sign_in = sign_in_of(flow);
    sign_in->phase = ENDING;
    buf_append(&sign_in->problem, span_of(problem));
    timer_start(sign_in->timer, sign_in->browser ? LAST_PAGE_MS : 0);
    if (!sign_in->browser)
        return;
    AUTO_BUF struct buf page = {0};
    if (problem)
        buf_printf(&page, "hutch could not sign in: %s\n", problem);
    else
        buf_append_text(&page, "hutch is signed in. You can close this tab.\n");
    http_exchange_respond(take_pointer(&sign_in->browser), problem ? 400 : 200, PAGE_HEADERS,
                          buf_span(&page));
    http_server_drain(sign_in->listener, on_last_page_sent);
}

static void on_tokens(struct flow *flow)
{
    struct error error;
    flow->record.signed_in_at_ms = (int64_t)clock_epoch_ms();
    end(flow, oauth_save_record(flow->oauth, &flow->record, &error) ? NULL : error.message);
}

/* The redirect */

static bool is_ours(const struct sign_in *sign_in, struct span query)
{
    AUTO_FREE char *state = form_find(query, "state");
    return sign_in->phase == WAITING && span_is(span_of(state), sign_in->state);
}

/* RFC 9207: the exact issuer, so that one authorization server cannot pass for another. */
static bool is_from_issuer(const struct flow *flow, struct span query)
{
    AUTO_FREE char *issuer = form_find(query, "iss");
    if (!issuer)
        return !flow->server.sends_iss;
    return !flow->server.has_issuer || strcmp(issuer, flow->record.issuer) == 0;
}

static void redeem(struct sign_in *sign_in, const char *code)
{
    AUTO_BUF struct buf form = {0};
    form_add(&form, "grant_type", "authorization_code");
    form_add(&form, "code", code);
    form_add(&form, "code_verifier", sign_in->verifier);
    form_add(&form, "redirect_uri", buf_text(&sign_in->redirect_uri));
    flow_request_token(&sign_in->flow, &form, on_tokens);
}

static void take_redirect(struct sign_in *sign_in, struct span query)
{
    struct flow *flow = &sign_in->flow;
    AUTO_FREE char *code = form_find(query, "code");
    AUTO_FREE char *error = form_find(query, "error");
    AUTO_FREE char *description = form_find(query, "error_description");
    sign_in->phase = REDEEMING;
    timer_stop(sign_in->timer);
    /* The scopes that were asked for are settled, unless a person has denied the first sign-in. */
    if (flow->oauth->record.access_token || !span_is(span_of(error), "access_denied")) {
        buf_free(&flow->oauth->challenge.scope);
        storage_save_challenge(&flow->oauth->storage, &flow->oauth->challenge);
    }

    if (!is_from_issuer(flow, query))
        flow_fail(flow, "the answer does not name %s as its issuer", flow->record.issuer);
    else if (error || !code)
        flow_fail(flow, "the authorization server refused: %s%s%s", error ? error : "no code",
                  description ? ": " : "", description ? description : "");
    else
        redeem(sign_in, code);
}

bool sign_in_paste(struct sign_in *sign_in, const char *address, struct error *error)
{
    const char *mark = strchr(address, '?');
    struct span query =
        mark ? (struct span){mark + 1, strcspn(mark + 1, "#'\" \t\r\n")} : SPAN_NONE;
    if (!is_ours(sign_in, query))
        return error_as(error, ERROR_INVALID,
                        "that is not the address at which this sign-in ended; it starts with %s?",
                        buf_text(&sign_in->redirect_uri));
    /* The link has the state too, and is the likeliest thing to be pasted by mistake. */
    AUTO_FREE char *challenge = form_find(query, "code_challenge");
    if (challenge)
        return error_as(error, ERROR_INVALID,
                        "that is the link itself: open it in a browser first");
    take_redirect(sign_in, query);
    return true;
}

static void on_browser_gone(void *owner)
{
    ((struct sign_in *)owner)->browser = NULL;
}

/* Any web page can send a request here, so one without the state changes nothing. */
static void on_request(void *owner, struct http_exchange *exchange,
                       const struct http_incoming *request)
{
    static const struct http_exchange_handler handler = {.on_gone = on_browser_gone};
    struct sign_in *sign_in = owner;
    if (!is_ours(sign_in, request->query)) {
        http_exchange_respond(exchange, 400, PAGE_HEADERS,
                              SPAN("This is not the sign-in that hutch is waiting for.\n"));
        return;
    }
    sign_in->browser = exchange;
    http_exchange_attach(exchange, &handler, sign_in);
    take_redirect(sign_in, request->query);
}

/* The link */

static void write_link(struct sign_in *sign_in)
{
    const struct flow *flow = &sign_in->flow;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_of(span_of(sign_in->verifier), digest);

    struct buf *link = &sign_in->link;
    const char *endpoint = flow->server.authorization_url;
    for (const char *at = endpoint; *at && *at != '#'; at++)
        buf_printf(link, (unsigned char)*at > '~' ? "%%%02X" : "%c", (unsigned char)*at);
    buf_printf(link, "%cresponse_type=code", strchr(buf_text(link), '?') ? '&' : '?');
    form_add(link, "client_id", flow->record.client_id);
    form_add(link, "redirect_uri", buf_text(&sign_in->redirect_uri));
    form_add(link, "scope", flow->record.scope);
    form_add(link, "resource", flow->record.resource);
    form_add(link, "state", sign_in->state);
    buf_append_text(link, "&code_challenge_method=S256&code_challenge=");
    base64url_append(link, (struct span){(const char *)digest, sizeof digest});
}

static void on_client_found(struct flow *flow)
{
    struct sign_in *sign_in = sign_in_of(flow);
    write_link(sign_in);
    if (sign_in->link.failed) {
        flow_fail(flow, "out of memory");
        return;
    }
    sign_in->phase = WAITING;
    timer_start(sign_in->timer, PERSON_MS);
    sign_in->observer->on_link(sign_in->owner, buf_text(&sign_in->link));
}

static bool listen_on_loopback(struct sign_in *sign_in, const char *host, int port,
                               struct error *error)
{
    struct http_server_options options = {
        .host = host, .port = port, .max_connections = 16, .on_request = on_request};
    sign_in->listener = http_server_open(sign_in->flow.oauth->loop, &options, sign_in, error);
    return sign_in->listener || error_wrap(error, "cannot wait for the browser");
}

static bool choose_redirect(struct sign_in *sign_in, struct error *error)
{
    const struct oauth_settings *settings = &sign_in->flow.oauth->settings;
    AUTO_URL struct url url = {0};
    if (url_parse(&url, settings->redirect_uri)) {
        buf_append_text(&sign_in->redirect_uri, settings->redirect_uri);
        if (url.is_secure || !is_one_of(span_of(url.host), "localhost 127.0.0.1 [::1]"))
            return true;
        return listen_on_loopback(sign_in, *url.host == '[' ? "::1" : "127.0.0.1", url.port, error);
    }
    if (!listen_on_loopback(sign_in, "127.0.0.1", settings->callback_port, error))
        return false;
    /* By name, since MCP requires servers to accept "localhost", and some accept nothing else. */
    buf_printf(&sign_in->redirect_uri, "http://localhost%s/callback",
               strrchr(http_server_url(sign_in->listener), ':'));
    return true;
}

static void on_discovered(struct flow *flow)
{
    struct sign_in *sign_in = sign_in_of(flow);
    struct error error;
    if (!flow_may_open(flow, flow->server.authorization_url))
        flow_fail(flow, "the page to sign in at must be public and use HTTPS, but it is %s",
                  flow->server.authorization_url);
    else if (!choose_redirect(sign_in, &error))
        flow_fail(flow, "%s", error.message);
    else
        flow_find_client(flow, buf_text(&sign_in->redirect_uri), on_client_found);
}

static void on_timer(void *owner)
{
    struct sign_in *sign_in = owner;
    const struct buf *problem = &sign_in->problem;
    if (sign_in->phase == STARTING) {
        sign_in->phase = PREPARING;
        oauth_reload(sign_in->flow.oauth);
        flow_discover(&sign_in->flow, on_discovered);
    } else if (sign_in->phase == WAITING) {
        flow_fail(&sign_in->flow, "nobody signed in within ten minutes");
    } else {
        sign_in->phase = ENDED;
        sign_in->observer->on_end(sign_in->owner,
                                  problem->size || problem->failed ? buf_text(problem) : NULL);
    }
}

struct sign_in *sign_in_start(struct oauth *oauth, const struct sign_in_observer *observer,
                              void *owner, struct error *error)
{
    if (!oauth_needs_person(&oauth->settings)) {
        error_as(error, ERROR_INVALID, "it gets its tokens by its \"grant\", without a person");
        return NULL;
    }
    struct sign_in *sign_in = malloc(sizeof *sign_in);
    if (!sign_in) {
        error_no_memory(error);
        return NULL;
    }
    *sign_in = (struct sign_in){
        .observer = observer, .owner = owner, .timer = timer_new(oauth->loop, on_timer, sign_in)};
    bool has_memory = flow_init(&sign_in->flow, oauth, end) && sign_in->timer;
    if ((has_memory || error_no_memory(error)) &&
        random_hex(sign_in->state, sizeof sign_in->state, error) &&
        random_hex(sign_in->verifier, sizeof sign_in->verifier, error)) {
        timer_start(sign_in->timer, 0);
        return sign_in;
    }
    sign_in_free(sign_in);
    return NULL;
}

void sign_in_free(struct sign_in *sign_in)
{
    if (!sign_in)
        return;
    if (sign_in->listener)
        http_server_free(sign_in->listener);
    timer_free(sign_in->timer);
    buf_free(&sign_in->redirect_uri);
    buf_free(&sign_in->link);
    buf_free(&sign_in->problem);
    flow_destroy(&sign_in->flow);
    free(sign_in);
}

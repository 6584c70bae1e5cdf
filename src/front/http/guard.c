/* What a request must pass before anything is done for it. */
#include <nettle/memops.h>
#include <strings.h>

#include "base/utf8.h"
#include "front/http/routes.h"

#define SHOWN_HEADER_SIZE 128

static bool is_listed_origin(const struct texts *list, struct span text)
{
    for (size_t at = 0; at < list->count; at++)
        if (span_is_caseless(text, list->items[at]))
            return true;
    return false;
}

/*
 * Guards against DNS rebinding. Beyond loopback any name passes by default, since a web page has no
 * token there, and a cluster has many names for one service.
 */
static bool is_our_host(const struct api_server *server, struct span host)
{
    const struct texts *hosts = &server->settings.hosts;
    return http_host_is_allowed(host, hosts->items) ||
           (!hosts->count && !http_server_is_loopback(server->http));
}

static bool is_own_origin(struct span origin, struct span host)
{
    struct span scheme =
        span_starts_with(origin, SPAN("https")) ? SPAN("https://") : SPAN("http://");
    return host.size && span_starts_with(origin, scheme) &&
           origin.size == scheme.size + host.size &&
           strncasecmp(origin.data + scheme.size, host.data, host.size) == 0;
}

bool guard_host_and_origin(struct http_request *request)
{
    struct span host = http_request_header(request, "Host"),
                origin = http_request_header(request, "Origin");
    /* Health checkers may speak HTTP/1.0, with no Host. No browser does. */
    if (host.data && !is_our_host(request->server, host)) {
        http_request_refuse(request, 403, "the Host \"%.*s\" is not in the config's http.hosts",
                            SPAN_ARGS(utf8_prefix(host, SHOWN_HEADER_SIZE)));
        return false;
    }
    if (!origin.data || is_own_origin(origin, host))
        return true;
    if (!is_listed_origin(&request->server->settings.origins, origin)) {
        http_request_refuse(request, 403, "the Origin \"%.*s\" is not in the config's http.origins",
                            SPAN_ARGS(utf8_prefix(origin, SHOWN_HEADER_SIZE)));
        return false;
    }
    buf_printf(&request->headers,
               "Access-Control-Allow-Origin: %.*s\nVary: Origin\n"
               "Access-Control-Expose-Headers: Location, Retry-After, WWW-Authenticate\n",
               SPAN_ARGS(origin));
    return true;
}

static struct span bearer_token(struct span authorization)
{
    struct span scheme = span_take_field(&authorization, " ");
    return span_is_caseless(scheme, "Bearer") ? span_trim(authorization, " ") : SPAN("");
}

/* NULL unless the token is one of the server's. It takes the same time for every token. */
static struct api_client *find_client(const struct api_server *server, struct span token)
{
    uint8_t digest[SHA256_DIGEST_SIZE];
    token_digest(digest, token);
    struct api_client *found = NULL;
    for (size_t at = 0; at < server->settings.token_count; at++)
        if (memeql_sec(digest, server->settings.tokens[at].digest, sizeof digest))
            found = &server->clients[at];
    return found;
}

bool guard_token(struct http_request *request)
{
    struct span authorization = http_request_header(request, "Authorization");
    struct api_client *anonymous = request->server->anonymous;
    const char *problem = "send a token, as `Authorization: Bearer TOKEN`";
    if (authorization.data) {
        request->client = find_client(request->server, bearer_token(authorization));
        problem = "that is not a bearer token of this server";
    } else if (anonymous) {
        request->client = http_exchange_is_from_own_user(request->exchange) ? anonymous : NULL;
        problem = "without a token, this server serves only the user who started it: send the "
                  "token that it printed at its start, as `Authorization: Bearer TOKEN`";
    }
    if (request->client)
        return true;
    http_request_refuse(request, 401, "%s", problem);
    return false;
}

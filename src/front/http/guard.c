/* What a request must pass before anything is done for it. */
#include <strings.h>

#include "base/scan.h"
#include "base/utf8.h"
#include "front/http/routes.h"

#define SHOWN_HEADER_SIZE 128

static bool same_in_any_case(struct span a, struct span b)
{
    return a.size && a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

static bool is_listed(const struct texts *list, struct span text)
{
    for (size_t at = 0; at < list->count; at++)
        if (same_in_any_case(span_of(list->items[at]), text))
            return true;
    return false;
}

/*
 * A page can point a name of its own at this machine. Beyond loopback that gains it nothing, since
 * it has no token, and a cluster has many names for one service.
 */
static bool is_our_host(const struct service *service, struct span host)
{
    const struct texts *hosts = &service->settings.hosts;
    if (http_host_is_literal(host) || (!hosts->count && !http_server_is_loopback(service->server)))
        return true;
    const char *colon = host.size ? memchr(host.data, ':', host.size) : NULL;
    return is_listed(hosts, colon ? span_between(host.data, colon) : host);
}

static bool is_same_origin(struct span origin, struct span host)
{
    struct span scheme =
        span_starts_with(origin, SPAN("https")) ? SPAN("https://") : SPAN("http://");
    return span_starts_with(origin, scheme) &&
           same_in_any_case(span_after(origin, scheme.size), host);
}

bool guard_host_and_origin(struct visit *visit)
{
    struct span host = visit_header(visit, "Host"), origin = visit_header(visit, "Origin");
    /* Health checkers may speak HTTP/1.0, with no Host. No browser does. */
    if (host.data && !is_our_host(visit->service, host)) {
        visit_refuse(visit, 403, "the Host \"%.*s\" is not in the config's http.hosts",
                     SPAN_ARGS(utf8_prefix(host, SHOWN_HEADER_SIZE)));
        return false;
    }
    if (!origin.data || is_same_origin(origin, host))
        return true;
    if (!is_listed(&visit->service->settings.origins, origin)) {
        visit_refuse(visit, 403, "the Origin \"%.*s\" is not in the config's http.origins",
                     SPAN_ARGS(utf8_prefix(origin, SHOWN_HEADER_SIZE)));
        return false;
    }
    buf_printf(&visit->headers,
               "Access-Control-Allow-Origin: %.*s\nVary: Origin\n"
               "Access-Control-Expose-Headers: Location, Retry-After, WWW-Authenticate\n",
               SPAN_ARGS(origin));
    return true;
}

static struct span bearer_token(struct span authorization)
{
    struct span scheme = SPAN("Bearer "), token = span_after(authorization, scheme.size);
    if (!token.size || strncasecmp(authorization.data, scheme.data, scheme.size) != 0)
        return SPAN("");
    while (token.size && *token.data == ' ')
        token = span_after(token, 1);
    return token;
}

bool guard_token(struct visit *visit)
{
    struct span authorization = visit_header(visit, "Authorization");
    struct caller *anonymous = visit->service->anonymous;
    const char *problem = "send a token, as `Authorization: Bearer TOKEN`";
    if (authorization.data) {
        visit->caller = callers_find(visit->service, bearer_token(authorization));
        problem = "that is not a bearer token of this server";
    } else if (anonymous) {
        visit->caller = http_exchange_is_from_own_user(visit->exchange) ? anonymous : NULL;
        problem = "without a token, this server serves only the user who started it: send the "
                  "token that it printed at its start, as `Authorization: Bearer TOKEN`";
    }
    if (visit->caller)
        return true;
    visit_refuse(visit, 401, "%s", problem);
    return false;
}

bool guard_approver(struct visit *visit)
{
    if (visit->caller->grant->may_approve)
        return true;
    if (visit->caller == visit->service->anonymous)
        visit_refuse(visit, 401,
                     "to approve or reject, send the token that the server printed at its start");
    else
        visit_refuse(visit, 403, "this token may not approve or reject calls");
    return false;
}

bool guard_json_body(struct visit *visit)
{
    struct error error;
    struct span body = buf_span(&visit->body);
    if (body.size && !scan_validate(body, SCAN_UNIQUE_KEYS, &error))
        visit_refuse(visit, 400, "the body: %s", error.message);
    else if (body.size && scan_kind(body) != SCAN_OBJECT)
        visit_refuse(visit, 400, "the body must be a JSON object");
    else
        return true;
    return false;
}
